// Reads the records that describe a process and belong to no call: its devices, queues, stacks and problems.

#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "model/unresolved_run.hpp"

namespace backstall::model {

// A recording's processes come one after the other. This also turns the current one's ids into keys.
class ProcessReader {
 public:
  explicit ProcessReader(UnresolvedRun& unresolved) : unresolved_(unresolved), run_(unresolved.run) {}

  void start_process();
  // Ignores the kinds of record that are not its own.
  void read(const trace::RecordView& view);
  void finish_process();

  [[nodiscard]] Index process() const { return static_cast<Index>(run_.processes.size() - 1); }
  Key key(trace::Id id) {
    if (run_.manifest.kept_from > 0) return renumbered_key(id);
    return id != 0 && id < kMaxIds - key_base_ ? key_base_ + id : 0;
  }
  // The key of an id that this record defines, and does not just refer to.
  Key new_key(trace::Id id) {
    highest_key_ = std::max(highest_key_, key(id));
    return key(id);
  }
  // Appends `value` to one of the run's lists, as the thing that has this id.
  template <class List>
  auto& define(List& all, trace::Id id, UnresolvedRun::Kind kind, typename List::value_type value) {
    unresolved_.definitions.push_back({new_key(id), kind, static_cast<Index>(all.size())});
    all.push_back(std::move(value));
    return all.back();
  }

 private:
  static constexpr trace::Id kMaxIds = 1U << 28;

  Key renumbered_key(trace::Id id);

  UnresolvedRun& unresolved_;
  Run& run_;
  Key key_base_ = 0;
  Key highest_key_ = 0;
  std::unordered_map<trace::Id, Key> pages_;
  std::map<std::string, FixOutcome> fix_states_;
};

}  // namespace backstall::model
