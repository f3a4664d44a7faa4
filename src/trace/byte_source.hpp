// Random access to the bytes of a recording.

#pragma once

#include <string>
#include <string_view>

#include "platform/file.hpp"
#include "trace/format/block.hpp"

namespace backstall::trace {

// Bytes in a file or in memory. A file is read in pieces, as a mapping of it would count towards the
// analysis's memory.
class ByteSource {
 public:
  // These two throw std::runtime_error with the cause.
  static ByteSource of_file(const std::string& path);
  static ByteSource of_file(const platform::File& open_file);
  // The bytes must outlive it.
  static ByteSource of_memory(std::string_view bytes);

  // The size at the time of opening.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  // Fills `storage`, with fewer bytes at the end.
  Bytes read(std::uint64_t offset, std::size_t size, std::string& storage) const;

 private:
  ByteSource() = default;
  ByteSource(platform::File file, std::error_code error);

  platform::File file_;
  std::string_view memory_;
  std::uint64_t size_ = 0;
};

}  // namespace backstall::trace
