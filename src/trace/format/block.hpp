// Walks the blocks and records in a range of bytes, without trusting their sizes.

#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "trace/format/records.hpp"

namespace backstall::trace {

using Bytes = std::span<const std::byte>;

// Bytes that are missing read as zero, so a record may grow at its end without breaking old files.
template <class T>
T read_as(Bytes bytes) {
  T value{};
  if (bytes.size() >= sizeof value) {
    std::memcpy(&value, bytes.data(), sizeof value);
  } else if (!bytes.empty()) {
    std::memcpy(&value, bytes.data(), bytes.size());
  }
  return value;
}

// What follows the fixed part of a record.
class Tail {
 public:
  explicit Tail(Bytes bytes) : bytes_(bytes) {}

  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  template <class T>
  T next() {
    const T value = read_as<T>(bytes_);
    skip(sizeof value);
    return value;
  }

  std::string next_text() {
    const auto size = static_cast<std::size_t>(std::ranges::find(bytes_, std::byte{0}) - bytes_.begin());
    std::string text =
        size > 0 ? std::string(reinterpret_cast<const char*>(bytes_.data()), size) : std::string();
    skip(size + 1);
    return text;
  }

 private:
  void skip(std::size_t size) { bytes_ = bytes_.subspan(std::min(size, bytes_.size())); }
  Bytes bytes_;
};

struct RecordView {
  Header header;
  Bytes bytes;

  template <class Record>
  [[nodiscard]] Record as() const {
    return read_as<Record>(bytes);
  }
  template <class Record>
  [[nodiscard]] Tail tail() const {
    return Tail(bytes.subspan(std::min(sizeof(Record), bytes.size())));
  }
};

struct Block {
  BlockHeader header;
  Bytes records;

  // Returns the number of bytes that held whole records.
  template <class Visitor>
  std::size_t for_each_record(Visitor&& visit) const {
    std::size_t offset = 0;
    while (records.size() - offset >= kRecordAlignment) {
      const auto found = read_as<Header>(records.subspan(offset));
      if (found.kind == Kind::kEnd || found.size < kRecordAlignment || found.size > records.size() - offset)
        break;
      visit(RecordView{found, records.subspan(offset, found.size)});
      offset += found.size;
    }
    return offset;
  }
};

// Visits the blocks that lie back to back in `bytes`. Gives the rest, which does not begin with a block.
template <class Visitor>
Bytes split_into_blocks(Bytes bytes, Visitor&& visit) {
  while (bytes.size() >= sizeof(BlockHeader)) {
    const auto header = read_as<BlockHeader>(bytes);
    if (header.magic != BlockHeader::kMagic || header.size < sizeof header) break;
    const Bytes block = bytes.first(std::min<std::size_t>(header.size, bytes.size()));
    visit(Block{header, block.subspan(sizeof header)});
    bytes = bytes.subspan(block.size());
  }
  return bytes;
}

}  // namespace backstall::trace
