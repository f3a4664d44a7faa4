#include "library/plan/wavefront.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace backstall::plan {
namespace {

std::uint32_t pass_count(const PassGraph& graph) { return static_cast<std::uint32_t>(graph.passes.size()); }

// As passes are added to a stage, tracks how many rows each lags behind the first.
class StageLags {
 public:
  explicit StageLags(const PassGraph& graph) : graph_(graph) {}

  std::int64_t add(const PassShape& pass) {
    std::int64_t lag = 0;
    for (const PlaneRead& read : pass.reads) {
      const auto window = windows_.find(read.plane);
      if (window != windows_.end() && window->second.written_here)
        lag = std::max(lag, window->second.newest + read.reach);
    }
    for (const PlaneRead& read : pass.reads) {
      Window& window = windows_.try_emplace(read.plane, Window{lag, lag, false}).first->second;
      window.newest = std::min(window.newest, lag - read.reach);
      window.oldest = std::max(window.oldest, lag + read.reach);
    }
    for (const std::uint32_t plane : pass.writes) windows_[plane] = {lag, lag, true};
    return lag;
  }

  [[nodiscard]] std::uint64_t carried_bytes(std::uint32_t strip_rows) const {
    std::uint64_t bytes = 0;
    for (const auto& [plane, window] : windows_) {
      const auto rows = static_cast<std::uint64_t>(window.oldest - window.newest + strip_rows);
      bytes += std::min<std::uint64_t>(rows, graph_.height) * graph_.planes[plane].row_bytes;
    }
    return bytes;
  }

 private:
  // The lags of the first and the last row that the stage needs of a plane at one time.
  struct Window {
    std::int64_t newest = 0;
    std::int64_t oldest = 0;
    bool written_here = false;
  };

  const PassGraph& graph_;
  std::map<std::uint32_t, Window> windows_;
};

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
  StageEnds ends;
  for (std::uint32_t end = 0; end < pass_count(graph); ends.push_back(end)) {
    StageLags lags(graph);
    lags.add(graph.passes[end++]);
    for (; end < pass_count(graph); ++end) {
      lags.add(graph.passes[end]);
      if (lags.carried_bytes(strip_rows) > bytes) break;
    }
  }
  return ends;
}

std::vector<Strip> order_strips(const PassGraph& graph, const StageEnds& stages, std::uint32_t strip_rows) {
  std::vector<Strip> strips;
  std::uint32_t first = 0;
  for (const std::uint32_t end : stages) {
    StageLags lags(graph);
    std::vector<std::pair<std::int64_t, Strip>> steps;
    for (std::uint32_t pass = first; pass < end; ++pass) {
      const std::int64_t lag = lags.add(graph.passes[pass]);
      std::int64_t step = lag / strip_rows;
      for (std::uint32_t top = 0; top < graph.height; ++step) {
        const auto bottom =
            static_cast<std::uint32_t>(std::min<std::int64_t>((step + 1) * strip_rows - lag, graph.height));
        steps.emplace_back(step, Strip{pass, top, bottom});
        top = bottom;
      }
    }
    std::ranges::stable_sort(steps, {}, &std::pair<std::int64_t, Strip>::first);
    for (const auto& step : steps) strips.push_back(step.second);
    first = end;
  }
  return strips;
}

}  // namespace backstall::plan
