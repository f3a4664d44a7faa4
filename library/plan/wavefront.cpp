#include "library/plan/wavefront.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>

namespace backstall::plan {
namespace {

std::uint32_t pass_count(const PassGraph& graph) { return static_cast<std::uint32_t>(graph.passes.size()); }

// How many rows each of the passes [first, end) lags behind the start of their stage.
std::vector<std::int64_t> lags_in_stage(const PassGraph& graph, std::uint32_t first, std::uint32_t end) {
  std::vector<std::int64_t> lags;
  std::map<std::uint32_t, std::int64_t> lag_of_plane;
  for (std::uint32_t pass = first; pass < end; ++pass) {
    std::int64_t lag = 0;
    for (const PlaneRead& read : graph.passes[pass].reads) {
      const auto written = lag_of_plane.find(read.plane);
      if (written != lag_of_plane.end()) lag = std::max(lag, written->second + read.reach);
    }
    for (const std::uint32_t plane : graph.passes[pass].writes) lag_of_plane[plane] = lag;
    lags.push_back(lag);
  }
  return lags;
}

// The bytes that a pass reads for one strip.
std::uint64_t window_bytes(const PassGraph& graph, const PassShape& pass, std::uint32_t strip_rows) {
  std::uint64_t bytes = 0;
  for (const PlaneRead& read : pass.reads)
    bytes += std::min(strip_rows + 2 * read.reach, graph.height) * graph.planes[read.plane].row_bytes;
  return bytes;
}

// For each pass, the bytes for each row of the planes that are written by then and read later.
std::vector<std::int64_t> waiting_bytes(const PassGraph& graph) {
  std::vector<std::uint32_t> last_reader(graph.planes.size(), 0);
  for (std::uint32_t pass = 0; pass < pass_count(graph); ++pass) {
    for (const PlaneRead& read : graph.passes[pass].reads) last_reader[read.plane] = pass;
  }
  std::vector<std::int64_t> waiting(graph.passes.size(), 0);
  for (std::uint32_t pass = 0; pass < pass_count(graph); ++pass) {
    for (const std::uint32_t plane : graph.passes[pass].writes) {
      const auto bytes = static_cast<std::int64_t>(graph.planes[plane].row_bytes);
      waiting[pass] += bytes;
      waiting[std::max(pass, last_reader[plane])] -= bytes;
    }
  }
  std::partial_sum(waiting.begin(), waiting.end(), waiting.begin());
  return waiting;
}

}  // namespace

StageEnds one_stage(const PassGraph& graph) { return {pass_count(graph)}; }

StageEnds stage_for_each_pass(const PassGraph& graph) {
  StageEnds ends(graph.passes.size());
  std::iota(ends.begin(), ends.end(), 1);
  return ends;
}

StageEnds stages_at_least_live_data(const PassGraph& graph) {
  std::vector<std::int64_t> waiting = waiting_bytes(graph);
  waiting.pop_back();
  const std::int64_t least = waiting.empty() ? 0 : std::ranges::min(waiting);
  StageEnds ends;
  for (std::uint32_t pass = 0; pass < waiting.size(); ++pass) {
    if (waiting[pass] == least) ends.push_back(pass + 1);
  }
  ends.push_back(pass_count(graph));
  return ends;
}

StageEnds stages_within(const PassGraph& graph, std::uint32_t strip_rows, std::uint64_t bytes) {
  // A shortest path, by dynamic programming: costs[end] is the least sum for stages that cover [0, end).
  const std::vector<std::int64_t> waiting = waiting_bytes(graph);
  std::vector<std::int64_t> costs{0};
  std::vector<std::uint32_t> stage_start{0};
  // The passes at which the current stage could begin, in order of position and of cost.
  std::deque<std::uint32_t> starts;
  std::uint32_t earliest = 0;
  std::uint64_t windows = 0;
  for (std::uint32_t pass = 0; pass < pass_count(graph); ++pass) {
    while (!starts.empty() && costs[starts.back()] >= costs[pass]) starts.pop_back();
    starts.push_back(pass);
    windows += window_bytes(graph, graph.passes[pass], strip_rows);
    for (; windows > bytes && earliest < pass; ++earliest)
      windows -= window_bytes(graph, graph.passes[earliest], strip_rows);
    while (starts.front() < earliest) starts.pop_front();
    stage_start.push_back(starts.front());
    costs.push_back(costs[starts.front()] + waiting[pass]);
  }
  StageEnds ends;
  for (std::uint32_t end = pass_count(graph); end > 0; end = stage_start[end]) ends.push_back(end);
  std::ranges::reverse(ends);
  return ends;
}

std::vector<Strip> order_strips(const PassGraph& graph, const StageEnds& stages, std::uint32_t strip_rows) {
  std::vector<Strip> strips;
  std::uint32_t first = 0;
  for (const std::uint32_t end : stages) {
    const std::vector<std::int64_t> lags = lags_in_stage(graph, first, end);
    const auto for_each_strip = [&](const auto& visit) {
      for (std::uint32_t pass = first; pass < end; ++pass) {
        const std::int64_t lag = lags[pass - first];
        std::int64_t step = lag / strip_rows;
        for (std::uint32_t top = 0; top < graph.height; ++step) {
          const auto bottom =
              static_cast<std::uint32_t>(std::min<std::int64_t>((step + 1) * strip_rows - lag, graph.height));
          visit(static_cast<std::size_t>(step), Strip{pass, top, bottom});
          top = bottom;
        }
      }
    };
    // A counting sort by step, which keeps the order of the passes within a step.
    std::vector<std::size_t> starts(
        static_cast<std::size_t>((std::ranges::max(lags) + graph.height) / strip_rows) + 2, 0);
    starts.front() = strips.size();
    for_each_strip([&](std::size_t step, const Strip&) { ++starts[step + 1]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    strips.resize(starts.back());
    for_each_strip([&](std::size_t step, const Strip& strip) { strips[starts[step]++] = strip; });
    first = end;
  }
  return strips;
}

}  // namespace backstall::plan
