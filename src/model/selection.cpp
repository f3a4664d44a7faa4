#include "model/selection.hpp"

#include <algorithm>
#include <set>

namespace backstall::model {

RangeScopes::RangeScopes(const Run& run) {
  std::set<std::pair<Index, std::uint32_t>> threads;
  for (const Range& range : run.ranges) threads.emplace(range.process, range.thread);
  threads_with_ranges_.assign(threads.begin(), threads.end());
}

auto RangeScopes::of_thread(Index process, std::uint32_t thread) const -> std::array<Scope, 2> {
  const bool has_ranges = std::ranges::binary_search(threads_with_ranges_, std::pair(process, thread));
  return {Scope{process, Scope::kProcess},
          has_ranges ? Scope{process, Scope::kThread, thread} : Scope{process, Scope::kThreadsWithoutRanges}};
}

auto RangeScopes::times_of(std::span<const Range> ranges) -> std::map<Scope, TimeSet> {
  std::set<Index> whole_processes;
  for (const Range& range : ranges) {
    if (range.thread == 0) whole_processes.insert(range.process);
  }
  std::map<Scope, TimeSet> times;
  for (const Range& range : ranges) {
    if (whole_processes.contains(range.process)) {
      times[{range.process, Scope::kProcess}].add(range.time);
    } else {
      times[{range.process, Scope::kThread, range.thread}].add(range.time);
      times[{range.process, Scope::kThreadsWithoutRanges}].add(range.time);
    }
  }
  for (auto& [scope, set] : times) set.close();
  return times;
}

std::vector<std::span<const Range>> ranges_by_name(const Run& run) {
  std::vector<std::span<const Range>> groups;
  for (std::span<const Range> rest = run.ranges; !rest.empty(); rest = rest.subspan(groups.back().size()))
    groups.emplace_back(rest.begin(), std::ranges::upper_bound(rest, rest.front().name, {}, &Range::name));
  return groups;
}

Selection::Selection(Interval window, const Run& run, std::span<const Range> ranges)
    : window_(window), scopes_(run), times_(RangeScopes::times_of(ranges)) {}

bool Selection::holds(Index process, std::uint32_t thread, Interval call) const {
  if (call.begin >= window_.end || (call.begin < window_.begin && call.end <= window_.begin)) return false;
  return !scopes_ || std::ranges::any_of(scopes_->of_thread(process, thread), [&](RangeScopes::Scope scope) {
    const auto times = times_.find(scope);
    return times != times_.end() && times->second.contains(call.begin);
  });
}

}  // namespace backstall::model
