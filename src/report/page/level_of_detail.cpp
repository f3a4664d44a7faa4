#include "report/page/level_of_detail.hpp"

#include <algorithm>
#include <unordered_map>

namespace backstall::report {
namespace {

using namespace model;

// Calls `visit` with each group's spans, until it returns false.
template <class Visit>
void for_each_group(const LevelOfDetail& detail, const Lane& lane, Visit&& visit) {
  std::vector<std::pair<std::size_t, std::size_t>> ungrouped;
  for (const Interval& window : detail.evidence) {
    const Span* first =
        std::ranges::partition_point(lane, [&](const Span& span) { return span.time.end < window.begin; });
    auto place = static_cast<std::size_t>(first - lane.begin());
    place -= std::min(place, detail.ungrouped_count / 4);
    ungrouped.emplace_back(place, place + detail.ungrouped_count);
  }
  std::ranges::sort(ungrouped, std::greater());
  for (std::size_t first = 0, end = 0; first < lane.size(); first = end) {
    while (!ungrouped.empty() && ungrouped.back().second <= first) ungrouped.pop_back();
    const std::size_t limit = ungrouped.empty() ? lane.size() : ungrouped.back().first;
    const Nanos latest = lane[first].time.begin + detail.width;
    for (end = first + 1; end < limit && lane[end].time.end < latest;) ++end;
    if (!visit(std::span(lane).subspan(first, end - first))) return;
  }
}

const Span* most_typical(std::span<const Span> spans) {
  if (spans.size() == 1) return spans.data();
  std::unordered_map<Index, Nanos> times;
  const Span* typical = spans.data();
  Nanos longest = 0;
  for (const Span& span : spans) {
    const Nanos time = times[span.name] += span.time.length();
    if (time > longest) {
      longest = time;
      typical = &span;
    }
  }
  return typical;
}

}  // namespace

LevelOfDetail LevelOfDetail::to_fit(std::span<const Lane* const> lanes, std::vector<Interval> evidence,
                                    std::size_t max_groups) {
  constexpr std::size_t kMaxUngrouped = 1000;
  const std::size_t windows = std::max<std::size_t>(lanes.size() * evidence.size(), 1);
  LevelOfDetail detail{0, std::move(evidence), std::min(max_groups / 4 / windows, kMaxUngrouped)};
  const auto fits = [&] {
    std::size_t groups = 0;
    for (const Lane* lane : lanes)
      for_each_group(detail, *lane, [&](std::span<const Span>) { return ++groups <= max_groups; });
    return groups <= max_groups;
  };
  if (fits()) return detail;
  // The page states the width, so try round ones: 1, 2, 5, 10 and so on.
  for (Nanos power = kMicrosecond; power < INT64_MAX / 100; power *= 10) {
    for (const Nanos step : {1, 2, 5}) {
      detail.width = step * power;
      if (fits()) return detail;
    }
  }
  return detail;
}

std::vector<SpanGroup> LevelOfDetail::groups_of(const Lane& lane) const {
  std::vector<SpanGroup> groups;
  for_each_group(*this, lane, [&](std::span<const Span> spans) {
    SpanGroup group{{spans.front().time.begin, spans.back().time.end}, most_typical(spans), spans.size()};
    for (const Span& span : spans) group.covered += span.time.length();
    groups.push_back(group);
    return true;
  });
  return groups;
}

Levels downsampled(const Levels& levels, std::size_t max_levels) {
  if (levels.size() <= max_levels) return levels;
  const Nanos step = (levels.back().time - levels.front().time) / static_cast<Nanos>(max_levels / 2) + 1;
  Levels kept;
  for (const Level *first = levels.begin(), *end = first; first != levels.end(); first = end) {
    end = std::find_if(first, levels.end(),
                       [&](const Level& level) { return level.time >= first->time + step; });
    kept.push_back({first->time, std::ranges::max_element(first, end, {}, &Level::bytes)->bytes});
    if (std::prev(end) != first) kept.push_back(*std::prev(end));
  }
  return kept;
}

}  // namespace backstall::report
