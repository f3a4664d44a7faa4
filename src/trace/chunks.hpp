// Reads the chunks of a .bst file.

#pragma once

#include <optional>

#include "trace/byte_source.hpp"
#include "trace/format/block.hpp"
#include "trace/format/container.hpp"

namespace backstall::trace {

// After damage, it goes on with the next chunk whose header makes sense.
class ChunkReader {
 public:
  // Throws std::runtime_error unless it starts like a recording of a known version.
  explicit ChunkReader(const ByteSource& source);

  // False at the end of the file, or of the recording.
  bool next();
  // Returns the chunk's content, which lasts until the next call, or nothing if the chunk is damaged. Of a
  // chunk that is cut short, it returns as much as can be unpacked.
  std::optional<Bytes> unpack();

  [[nodiscard]] std::uint32_t version() const { return version_; }
  [[nodiscard]] const ChunkHeader& header() const { return header_; }
  [[nodiscard]] std::uint64_t position() const { return position_; }
  [[nodiscard]] bool met_damage() const { return met_damage_; }
  [[nodiscard]] bool met_end() const { return met_end_; }

 private:
  bool read_header_at(std::uint64_t offset);
  bool search_from(std::uint64_t offset);

  const ByteSource& source_;
  std::uint32_t version_ = 0;
  ChunkHeader header_{};
  std::uint64_t frame_start_ = 0;
  std::uint64_t position_ = sizeof(FileHeader);
  bool met_damage_ = false;
  bool met_end_ = false;
  std::string packed_;
  std::vector<std::byte> content_;
};

}  // namespace backstall::trace
