// Groups a timeline's short spans and downsamples memory levels, so that a long run fits into a page.

#pragma once

#include "report/timeline.hpp"

namespace backstall::report {

// Neighbouring spans that the page shows as one.
struct SpanGroup {
  model::Interval time;
  const Span* typical = nullptr;  // One with the name that took the most time.
  std::uint64_t count = 0;
  Nanos covered = 0;
};

// How coarse a timeline must be to fit into a page.
struct LevelOfDetail {
  // The finest level that gives at most `max_groups` groups, plus a few for each lane.
  static LevelOfDetail to_fit(std::span<const Lane* const> lanes, std::vector<model::Interval> evidence,
                              std::size_t max_groups);

  [[nodiscard]] std::vector<SpanGroup> groups_of(const Lane& lane) const;

  Nanos width = 0;  // Spans that fit into this much time together make a group; 0 keeps all apart.
  // The spans around the start of each of these stay apart, so that zooming to a finding shows real calls.
  std::vector<model::Interval> evidence;
  std::size_t ungrouped_count = 0;  // How many spans of a lane stay apart at each of those starts.
};

// Returns at most `max_levels` levels. Each step keeps its highest level, so that no peak is lost.
Levels downsampled(const Levels& levels, std::size_t max_levels);

}  // namespace backstall::report
