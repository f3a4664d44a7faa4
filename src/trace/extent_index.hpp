// Lists the extents in a spool's file of blocks, which the program may be writing to.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "trace/byte_source.hpp"
#include "trace/format/spool.hpp"

namespace backstall::trace {

struct SpooledExtent {
  std::uint64_t offset = 0;
  ExtentHeader header{};

  // It is empty if the extent has been recycled since it was listed.
  [[nodiscard]] Bytes read_blocks(const ByteSource& file, std::string& storage) const;
};

// It remembers the sealed extents, so that a refresh costs little however large the file has grown.
class ExtentIndex {
 public:
  // `may_be_recycled` is asked about the sequence numbers of the sealed ones.
  void refresh(const ByteSource& file, const std::function<bool(std::uint64_t)>& may_be_recycled);
  // A process that has ended cannot seal its last extents, so this takes them to be sealed at `time`.
  void seal_ended_processes(const platform::File& file, Nanos time);

  // In the order of the file.
  [[nodiscard]] const std::vector<SpooledExtent>& extents() const { return extents_; }
  // Those that are `wanted`, in the order in which they were sealed. The open ones come last.
  [[nodiscard]] std::vector<SpooledExtent> oldest_first(
      const std::function<bool(std::uint64_t sequence)>& wanted) const;

 private:
  std::vector<SpooledExtent> extents_;
};

SpoolHeader read_spool_header(const ByteSource& file);

}  // namespace backstall::trace
