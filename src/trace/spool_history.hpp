// What is left of a spool's old extents once their calls are no longer wanted: the objects that are still
// alive. The launcher saves it as a file in the spool before it recycles those extents.

#pragma once

#include <map>
#include <set>
#include <string>

#include "trace/extent_index.hpp"
#include "trace/live_objects.hpp"

namespace backstall::trace {

// A set of sequence numbers that has most of those below its horizon, and none from there on.
class SequenceSet {
 public:
  void insert(std::uint64_t sequence);
  [[nodiscard]] bool contains(std::uint64_t sequence) const {
    return sequence < horizon && !exceptions.contains(sequence);
  }
  [[nodiscard]] bool includes(const SequenceSet& other) const;

  std::uint64_t horizon = 1;
  std::set<std::uint64_t> exceptions;
};

// The history as a reader needs it.
struct SavedHistory {
  // An empty or a damaged text gives as much as it holds.
  static SavedHistory parse(std::string_view text);
  // An empty one if the spool has none.
  static SavedHistory in_folder(const std::string& folder);
  [[nodiscard]] std::string text() const;

  SequenceSet absorbed;
  Nanos until = 0;                              // No call from this time on is missing.
  std::map<std::uint32_t, std::string> blocks;  // By process.
};

class SpoolHistory {
 public:
  explicit SpoolHistory(const SavedHistory& saved = {});

  // Give it sealed extents, in the order of ExtentIndex::oldest_first. False if the extent has been recycled.
  bool absorb(const ByteSource& file, const SpooledExtent& extent);
  // Drops the processes that have no extent left to absorb. A living process always has its first.
  void forget_ended_processes(const ExtentIndex& index);

  [[nodiscard]] const SequenceSet& absorbed() const { return absorbed_; }
  [[nodiscard]] SavedHistory saved() const;

 private:
  SequenceSet absorbed_;
  Nanos until_ = 0;
  std::map<std::uint32_t, LiveObjects> processes_;
  std::string storage_;
};

}  // namespace backstall::trace
