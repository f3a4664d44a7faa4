#include "model/range_names.hpp"

#include <algorithm>

#include "model/selection.hpp"

namespace backstall::model {

std::string range_around(const Run& run, std::vector<CallMoment> moments) {
  if (run.ranges.empty() || moments.empty()) return {};
  std::ranges::sort(moments, {}, &CallMoment::time);
  const RangeScopes scopes(run);
  const auto covers = [&](const Range& range, Index thread) {
    if (thread == kNone) return true;
    const RangeScopes::Scope own = scopes.of_thread(run.threads[thread].process, run.threads[thread].id)[1];
    return own.process == range.process &&
           (range.thread == 0 || own.kind != RangeScopes::Scope::kThread || own.thread == range.thread);
  };
  struct Candidate {
    Index name;
    std::size_t held;
    Nanos length;  // Of the ranges that hold the moments, on average.
  };
  std::vector<Candidate> candidates;
  std::vector<Index> counted_for(moments.size(), kNone);
  for (const std::span<const Range> ranges : ranges_by_name(run)) {
    Candidate candidate{ranges.front().name, 0, 0};
    for (const Range& range : ranges) {
      for (auto moment = std::ranges::lower_bound(moments, range.time.begin, {}, &CallMoment::time);
           moment != moments.end() && moment->time < range.time.end; ++moment) {
        Index& counted = counted_for[static_cast<std::size_t>(moment - moments.begin())];
        if (!covers(range, moment->thread) || std::exchange(counted, range.name) == range.name) continue;
        candidate.length += (range.time.length() - candidate.length) / static_cast<Nanos>(++candidate.held);
      }
    }
    if (4 * candidate.held >= moments.size()) candidates.push_back(candidate);
  }
  if (candidates.empty()) return {};
  const std::size_t most = std::ranges::max(candidates, {}, &Candidate::held).held;
  std::erase_if(candidates, [&](const Candidate& each) { return 5 * each.held < 4 * most; });
  return run.range_names[std::ranges::min(candidates, {}, &Candidate::length).name];
}

}  // namespace backstall::model
