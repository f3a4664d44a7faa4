// Says which calls belong to the part of a run that is to be analysed.

#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/intervals.hpp"

namespace backstall::model {

// Which threads a range covers.
//
// A range of one thread covers that thread, and also those threads of its process that have no ranges of
// their own, as they are workers that do its job. A range of the process covers all its threads, and so do
// the other ranges of that name there.
class RangeScopes {
 public:
  struct Scope {
    enum Kind : std::uint8_t { kThread, kThreadsWithoutRanges, kProcess };
    Index process = 0;
    Kind kind = kThread;
    std::uint32_t thread = 0;
    auto operator<=>(const Scope&) const = default;
  };

  explicit RangeScopes(const Run& run);

  // A call belongs to a range if one of its thread's scopes is one of the range's.
  [[nodiscard]] std::array<Scope, 2> of_thread(Index process, std::uint32_t thread) const;
  // When the ranges that have this name were open, in each of their scopes.
  [[nodiscard]] static std::map<Scope, TimeSet> times_of(std::span<const Range> ranges);

 private:
  std::vector<std::pair<Index, std::uint32_t>> threads_with_ranges_;  // Sorted.
};

// The run's ranges that have one name, for each name. They lie together in Run::ranges.
std::vector<std::span<const Range>> ranges_by_name(const Run& run);

class Selection {
 public:
  explicit Selection(Interval window) : window_(window) {}
  // Only what the ranges cover within the window. They are of one name, and from `run`.
  Selection(Interval window, const Run& run, std::span<const Range> ranges);

  [[nodiscard]] Interval window() const { return window_; }
  // A call is in a window if it overlaps it, and in a range if it begins there.
  [[nodiscard]] bool holds(Index process, std::uint32_t thread, Interval call) const;
  [[nodiscard]] bool is_by_range() const { return scopes_.has_value(); }

 private:
  Interval window_;
  std::optional<RangeScopes> scopes_;
  std::map<RangeScopes::Scope, TimeSet> times_;
};

}  // namespace backstall::model
