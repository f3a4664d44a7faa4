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
  // The finest that leaves at most `most_groups`, but for a few in each lane.
  static LevelOfDetail to_fit(std::span<const Lane* const> lanes, std::vector<model::Interval> evidence,
                              std::size_t max_groups);

  [[nodiscard]] std::vector<SpanGroup> groups_of(const Lane& lane) const;

  Nanos width = 0;  // Spans that fit into this much time together make a group; 0 keeps all apart.
  // The spans around the start of each of these stay apart, so that zooming to a finding shows real calls.
  std::vector<model::Interval> evidence;
  std::size_t ungrouped_count = 0;
};

// The highest level in each of at most `most` steps, so that no peak is lost.
Levels downsampled(const Levels& levels, std::size_t max_levels);

}  // namespace backstall::report
