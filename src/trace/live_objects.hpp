// Keeps what later records still need of a process's earlier ones: its devices, stacks, open ranges and the
// objects that have not been released, each with the call that made it.

#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "trace/format/block.hpp"

namespace backstall::trace {

class LiveObjects {
 public:
  // Each thread's blocks must come in order. Those of different threads may come in any.
  void absorb(const Block& block);
  // Blocks that can take the place of all that were absorbed. They can be absorbed in turn.
  [[nodiscard]] std::string blocks() const;

 private:
  struct Origin {
    std::uint32_t thread = 0;
    std::optional<Call> call;
  };
  struct Entry {
    Origin origin;
    std::string records;
    std::string label;
    // An entry stays for as long as another needs it, as a view needs its parent, or a variant its build.
    std::array<Id, 2> needs{};
    std::uint32_t needed_by = 0;
    std::optional<Origin> release;
    bool is_owned = true;  // By the program. If not, it is only kept for others.
  };
  struct ThreadState {
    std::array<std::optional<Call>, 4> latest_call;  // By depth.
    std::string build;                               // Its Source record may be in the next block.
    std::optional<ThreadSample> sample;
    std::string name;
    Nanos last_seen = 0;
  };

  void read(const RecordView& view, std::uint32_t thread, ThreadState& state);
  void define(Id id, const Origin& origin, std::string records, std::array<Id, 2> needs = {});
  void define_build(const RecordView& view, const Origin& origin, ThreadState& state);
  void define_variant(const RecordView& view);
  void release(Id id, const Origin& origin);
  void let_go(Id id);
  void erase_if_unused(Id id);
  void forget_old_threads();

  std::unordered_map<Id, Entry> entries_;
  std::deque<Id> variants_;                          // Oldest first.
  std::unordered_map<Id, Origin> early_releases_;    // Of objects whose own records are still to come.
  std::unordered_map<Id, std::string> half_ranges_;  // Of the two records of a range, only one has come.
  std::map<std::string, std::string> fix_states_;
  std::string process_records_;
  StopCause stop_cause_ = StopCause::kNone;
  std::map<std::uint32_t, ThreadState> threads_;
};

}  // namespace backstall::trace
