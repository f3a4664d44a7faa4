// The findings that a log of filters can give. They have the ids of those from a recording.

#include <fmt/core.h>

#include <algorithm>

#include "findings/finding.hpp"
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

void find_fallbacks(const Imported& log, Findings& findings) {
  for (const Fallback& fallback :
       std::span(log.fallbacks).first(std::min(log.fallbacks.size(), kMaxLoggedFindings))) {
    findings.push_back({
        .id = "failed-call",
        .title = fmt::format(
            "{} fell back to the CPU{}{}", fallback.filter.empty() ? "The pipeline" : fallback.filter,
            fallback.count > 1 ? ", " + count_text(fallback.count, "time") : "",
            fallback.cpu_path_time ? ", where it took " + time_text(*fallback.cpu_path_time) : ""),
        .advice = fmt::format("If memory ran out, leave the driver more headroom, so that the image is tiled "
                              "sooner. `{}` would show the call that failed.",
                              log.proof_command),
        .where = {logged_place(fallback.filter, fallback.line)},
        .evidence = {{"filter", fallback.filter.empty() ? Value() : Value(fallback.filter)},
                     {"count", fallback.count},
                     {"log_lines", fallback.quotation}},
        .quotation = fallback.quotation,
        .is_failure = true,
    });
  }
}

std::optional<Nanos> overlap_time(const Tiling& tiling) {
  return tiling.wall ? std::optional(scaled(*tiling.wall, 1 - 1 / *tiling.work_ratio)) : std::nullopt;
}

void find_logged_overlap(const Run& run, Findings& findings) {
  std::vector<const Tiling*> wasteful;
  for (const Tiling& tiling : imported_of(run)->tilings) {
    if (tiling.failed || tiling.work_ratio.value_or(1) < kMinWorkRatio) continue;
    if (overlap_time(tiling).value_or(kSecond) >= 5 * kMillisecond) wasteful.push_back(&tiling);
  }
  std::ranges::stable_sort(wasteful, std::greater(),
                           [](const Tiling* tiling) { return overlap_time(*tiling); });
  wasteful.resize(std::min(wasteful.size(), kMaxLoggedFindings));
  for (const Tiling* tiling : wasteful) {
    Finding finding = describe_overlap({.image = tiling->image,
                                        .halo = tiling->halo,
                                        .tile = tiling->largest_tile,
                                        .tiles = tiling->tiles,
                                        .rectangles = tiling->rectangles,
                                        .work_ratio = *tiling->work_ratio,
                                        .times = tiling->times,
                                        .memory = tiling->peak_bytes});
    if (tiling->tiles_estimated) finding.title += " (estimated)";
    finding.where = {logged_place(tiling->filter, tiling->line)};
    finding.evidence.insert(finding.evidence.end(),
                            {{"filter", tiling->filter.empty() ? Value() : Value(tiling->filter)},
                             {"estimated", tiling->tiles_estimated || tiling->wall_estimated}});
    finding.saves.wall = overlap_time(*tiling);
    findings.push_back(std::move(finding));
  }
}

// One spinning thread keeps about one core busy. Far more is work on the host, which explains itself.
void find_likely_spin(const Run& run, Findings& findings) {
  const Imported& log = *imported_of(run);
  if (log.device_is_cpu) return;
  Nanos wall = 0;
  Nanos cpu = 0;
  Nanos all_wall = 0;
  std::vector<Fields> rows;
  std::vector<Place> places;
  for (const Filter& filter : log.filters) {
    all_wall += filter.wall;
    const double cores = share_of(filter.cpu, filter.wall);
    // In a brief filter, setting up takes as long as waiting.
    const bool is_brief = filter.wall / static_cast<Nanos>(filter.count) < 100 * kMillisecond;
    if (!filter.on_gpu || is_brief || cores < 0.7 || cores > 1.5) continue;
    wall += filter.wall;
    cpu += filter.cpu;
    if (places.size() < 2) places.push_back({filter.name});
    rows.push_back(
        {{"name", filter.name}, {"wall_s", to_seconds(filter.wall)}, {"cpu_s", to_seconds(filter.cpu)}});
  }
  // A copy from or to pageable memory keeps a core busy too, and is no wait.
  Nanos spun = std::min(cpu, wall);
  for (const NamedTotal& transfer : log.transfers) spun -= std::min(spun, transfer.time);
  if (spun < kSecond / 2 || wall < all_wall / 10) return;
  findings.push_back({
      .id = "spin-wait",
      .title = fmt::format(
          "The driver likely spins while it waits: {}{} ran on the GPU for {}, yet used {} of CPU time",
          places.front().site, rows.size() > 1 ? " and " + count_text(rows.size() - 1, "other filter") : "",
          time_text(wall), time_text(cpu)),
      .advice =
          fmt::format("A log has only the whole process's CPU time, and cannot prove a spin; `{}` would.",
                      log.proof_command),
      .fix = "waits",
      .where = places,
      .evidence = {{"likely", true}, {"wait_s", to_seconds(wall)}, {"cpu_s", to_seconds(cpu)}},
      .tables = {{"filters", rows}},
      .saves = {.cpu = spun},
  });
}

}  // namespace

void find_in_logged_filters(const AnalysisContext& context, Findings& findings) {
  if (imported_of(context.run) == nullptr) return;
  find_fallbacks(*imported_of(context.run), findings);
  find_logged_overlap(context.run, findings);
  find_likely_spin(context.run, findings);
}

}  // namespace backstall::findings
