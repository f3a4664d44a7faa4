#pragma once

#include "platform/file.hpp"

namespace backstall::platform {

// Nameless room in the temporary folder, for data that need not fit in memory. It is gone with the process.
// Failures throw std::system_error.
class SpoolFile {
 public:
  SpoolFile();

  void append(std::span<const std::byte> bytes);
  [[nodiscard]] std::uint64_t size() const { return size_; }
  // A path by which this process can open it.
  [[nodiscard]] std::string path() const;
  // What has been appended. It outlives this object.
  [[nodiscard]] Mapping map() const;

 private:
  [[noreturn]] void fail() const;

  std::string folder_;
  FileDescriptor file_;
  std::uint64_t size_ = 0;
};

}  // namespace backstall::platform
