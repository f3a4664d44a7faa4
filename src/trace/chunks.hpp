#pragma once

#include <optional>

#include "trace/block.hpp"
#include "trace/format/container.hpp"
#include "trace/source.hpp"

namespace backstall::trace {

// Walks the chunks of a .bst file. Past damage it goes on with the next chunk that makes sense.
class ChunkReader {
 public:
  // Throws std::runtime_error unless it starts like a recording of a known version.
  explicit ChunkReader(const Source& source);

  // False at the end of the file, or of the recording.
  bool next();
  // Of a chunk that is cut short, what can be unpacked. Nothing if it is damaged. It lasts until the next
  // call.
  std::optional<Bytes> unpack();

  [[nodiscard]] const ChunkHeader& header() const { return header_; }
  [[nodiscard]] std::uint64_t position() const { return position_; }
  [[nodiscard]] bool met_damage() const { return met_damage_; }
  [[nodiscard]] bool met_end() const { return met_end_; }

 private:
  bool read_header_at(std::uint64_t offset);
  bool search_from(std::uint64_t offset);

  const Source& source_;
  ChunkHeader header_{};
  std::uint64_t frame_start_ = 0;
  std::uint64_t position_ = sizeof(FileHeader);
  bool met_damage_ = false;
  bool met_end_ = false;
  std::string packed_;
  std::vector<std::byte> content_;
};

}  // namespace backstall::trace
