// The rules for an imported log of image filters. Their findings have the same ids as those from a recording.

#include <fmt/core.h>

#include <algorithm>

#include "findings/rules.hpp"
#include "findings/tile_overlap.hpp"
#include "model/imported.hpp"

namespace backstall::findings {

using namespace model;

namespace {

constexpr std::size_t kMaxLoggedFindings = 4;

Place logged_place(const std::string& filter, std::size_t line) {
  return {filter.empty() ? fmt::format("line {} of the log", line)
                         : fmt::format("{} (line {} of the log)", filter, line)};
}

std::optional<Nanos> overlap_time(const Tiling& tiling) {
  return tiling.wall ? std::optional(scaled(*tiling.wall, 1 - 1 / *tiling.work_ratio)) : std::nullopt;
}

}  // namespace

void find_logged_fallbacks(const AnalysisContext& context, Findings& findings) {
  const Imported* log = imported_of(context.run);
  if (log == nullptr) return;
  for (const Fallback& fallback :
       std::span(log->fallbacks).first(std::min(log->fallbacks.size(), kMaxLoggedFindings))) {
    findings.push_back({
        .title = fmt::format(
            "{} fell back to the CPU{}{}", fallback.filter.empty() ? "The pipeline" : fallback.filter,
            fallback.count > 1 ? ", " + count_text(fallback.count, "time") : "",
            fallback.cpu_path_time ? ", where it took " + time_text(*fallback.cpu_path_time) : ""),
        .diagnoses = {{Cause::kLoggedFallback, log->api, {{"command", log->proof_command}}}},
        .where = {logged_place(fallback.filter, fallback.line)},
        .moments = fallback.moments,
        .evidence = {{"filter", fallback.filter.empty() ? Value() : Value(fallback.filter)},
                     {"count", fallback.count},
                     {"log_lines", fallback.quotation}},
        .quotation = fallback.quotation,
        .is_failure = true,
    });
  }
}

void find_logged_overlap(const AnalysisContext& context, Findings& findings) {
  const Imported* log = imported_of(context.run);
  if (log == nullptr) return;
  std::vector<const Tiling*> wasteful;
  for (const Tiling& tiling : log->tilings) {
    if (tiling.failed || tiling.work_ratio.value_or(1) < kMinWorkRatio) continue;
    if (overlap_time(tiling).value_or(kSecond) >= 5 * kMillisecond) wasteful.push_back(&tiling);
  }
  std::ranges::stable_sort(wasteful, std::greater(),
                           [](const Tiling* tiling) { return overlap_time(*tiling); });
  wasteful.resize(std::min(wasteful.size(), kMaxLoggedFindings));
  for (const Tiling* tiling : wasteful) {
    Finding finding = describe_overlap({.api = log->api,
                                        .image = tiling->image,
                                        .halo = tiling->halo,
                                        .tile = tiling->largest_tile,
                                        .tiles = tiling->tiles,
                                        .rectangles = tiling->rectangles,
                                        .work_ratio = *tiling->work_ratio,
                                        .times = tiling->times,
                                        .memory = tiling->peak_bytes});
    if (tiling->tiles_estimated) finding.title += " (estimated)";
    finding.where = {logged_place(tiling->filter, tiling->line)};
    finding.moments = tiling->moments;
    finding.evidence.insert(finding.evidence.end(),
                            {{"filter", tiling->filter.empty() ? Value() : Value(tiling->filter)},
                             {"estimated", tiling->tiles_estimated || tiling->wall_estimated}});
    finding.saves.wall = overlap_time(*tiling);
    findings.push_back(std::move(finding));
  }
}

// One spinning thread keeps about one core busy. A filter that uses far more is doing real work on the host.
void find_logged_spin(const AnalysisContext& context, Findings& findings) {
  const Imported* log = imported_of(context.run);
  if (log == nullptr || log->device_is_cpu) return;
  Nanos wall = 0;
  Nanos cpu = 0;
  Nanos all_wall = 0;
  std::vector<Fields> rows;
  std::vector<Place> places;
  std::vector<Interval> moments;
  for (const Filter& filter : log->filters) {
    all_wall += filter.wall;
    const double cores = share_of(filter.cpu.value_or(0), filter.wall);
    // In a brief filter, setting up takes as long as waiting.
    const bool is_brief = filter.wall / static_cast<Nanos>(filter.count) < 100 * kMillisecond;
    if (!filter.on_gpu || !filter.cpu || is_brief || cores < 0.7 || cores > 1.5) continue;
    wall += filter.wall;
    cpu += *filter.cpu;
    moments.insert(moments.end(), filter.moments.begin(), filter.moments.end());
    if (places.size() < 2) places.push_back({filter.name});
    rows.push_back(
        {{"name", filter.name}, {"wall_s", to_seconds(filter.wall)}, {"cpu_s", to_seconds(*filter.cpu)}});
  }
  // A copy from or to pageable memory keeps a core busy too, and is no wait.
  Nanos spun = std::min(cpu, wall);
  for (const NamedTotal& transfer : log->transfers) spun -= std::min(spun, transfer.time);
  if (spun < kSecond / 2 || wall < all_wall / 10) return;
  findings.push_back({
      .title = fmt::format(
          "The driver likely spins while it waits: {}{} ran on the GPU for {}, yet used {} of CPU time",
          places.front().site, rows.size() > 1 ? " and " + count_text(rows.size() - 1, "other filter") : "",
          time_text(wall), time_text(cpu)),
      .diagnoses = {{Cause::kLoggedSpin, log->api, {{"command", log->proof_command}}}},
      .where = places,
      .moments = moments,
      .evidence = {{"likely", true}, {"wait_s", to_seconds(wall)}, {"cpu_s", to_seconds(cpu)}},
      .tables = {{"filters", rows}},
      .saves = {.cpu = spun},
  });
}

}  // namespace backstall::findings
