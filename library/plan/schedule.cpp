#include "library/plan/schedule.hpp"

#include <bit>
#include <numeric>
#include <set>

#include "library/plan/cost_model.hpp"
#include "library/plan/pager.hpp"

namespace backstall::plan {
namespace {

constexpr std::uint64_t kEntryBytes = sizeof(std::uint32_t);

// Limiting the number of strips bounds the size of a schedule, and the time to make it.
std::uint32_t min_strip_rows(const PassGraph& graph) {
  constexpr std::uint32_t kMaxStrips = 256;
  return std::bit_ceil((graph.height + kMaxStrips - 1) / kMaxStrips);
}

// The strip heights to try: from the tallest that still lets transfers overlap the launches, down to the
// minimum.
std::vector<std::uint32_t> strip_heights(const PassGraph& graph) {
  constexpr std::uint64_t kMinStrips = 8;
  constexpr std::uint64_t kMinLaunchBytes = 16 << 20;
  const std::uint64_t widest = std::ranges::max(graph.planes, {}, &PlaneShape::row_bytes).row_bytes;
  const std::uint64_t tallest = std::max(graph.height / kMinStrips, kMinLaunchBytes / widest);
  std::vector<std::uint32_t> heights;
  for (auto rows = static_cast<std::uint32_t>(std::min<std::uint64_t>(tallest, graph.height));
       rows > min_strip_rows(graph); rows = rows * 4 / 5) {
    heights.push_back(rows);
  }
  heights.push_back(min_strip_rows(graph));
  return heights;
}

class ScheduleSearch {
 public:
  ScheduleSearch(const PassGraph& graph, std::uint64_t budget, std::uint64_t max_allocation)
      : graph_(graph),
        budget_(budget),
        max_bank_bytes_(std::min(max_allocation, kPageAlignment * UINT32_MAX)),
        heights_(strip_heights(graph)),
        candidate_stages_{one_stage(graph), stages_at_least_live_data(graph), stage_for_each_pass(graph)} {}

  // Takes the tallest strips that fit, and for those the stages that need the least memory.
  [[nodiscard]] std::optional<Schedule> without_spills() const {
    for (const std::uint32_t rows : heights_) {
      const PageGrid grid = grid_for(rows);
      const StageEnds* best = nullptr;
      std::uint64_t fewest = UINT64_MAX;
      for (const StageEnds& stages : candidate_stages_) {
        const std::uint32_t alive = grid.max_live_pages(order_strips(graph_, stages, rows));
        // Shorter stages hide less of the transfers, so they win only if they save an eighth of the pages, or
        // are the first to fit.
        if (alive >= fewest - fewest / 8 && (alive > slots(grid) || fewest <= slots(grid))) continue;
        fewest = alive;
        best = &stages;
      }
      if (fewest > slots(grid)) continue;
      if (auto schedule = attempt(*best, rows, 0)) return schedule;
    }
    return std::nullopt;
  }

  // Takes the schedule with the least predicted time. Shorter strips move less but take longer to plan, so
  // the search ends once it has cost a set share of that time. Its cost is counted in page uses and not on a
  // clock, so that the same graph and budget always give the same schedule.
  [[nodiscard]] std::optional<Schedule> with_spills() const {
    constexpr double kPlanningSecondsPerUse = 40e-9;
    constexpr double kMaxPlanningShare = 1.0 / 16;
    constexpr double kTransitShare = 1.0 / 16;
    std::optional<Schedule> best;
    double best_seconds = 0;
    double planning_seconds = 0;
    const auto consider = [&](const StageEnds& stages, std::uint32_t rows, double transit_share) {
      std::optional<Schedule> schedule = attempt(stages, rows, transit_share);
      if (!schedule) return;
      planning_seconds += kPlanningSecondsPerUse * static_cast<double>(schedule->table.size());
      const double seconds = predicted_seconds(*schedule);
      if (best && seconds >= best_seconds) return;
      best = std::move(schedule);
      best_seconds = seconds;
    };
    // Every third height is about half of the one before.
    for (std::size_t index = 0; index < heights_.size(); index += 3) {
      const std::uint32_t rows = heights_[index];
      if (best && planning_seconds > kMaxPlanningShare * best_seconds) break;
      for (const StageEnds& stages : stages_for_spilling(rows)) consider(stages, rows, kTransitShare);
    }
    if (!best) return attempt(stage_for_each_pass(graph_), heights_.back(), kTransitShare);
    const StageEnds stages = best->stages;
    for (const double transit_share : {kTransitShare * 2.5, kTransitShare / 2.5})
      consider(stages, best->strip_rows, transit_share);
    return best;
  }

 private:
  // The rows that a stage reads should leave room for pages in transit and for some that wait. How much room
  // is best depends on the graph.
  [[nodiscard]] std::set<StageEnds> stages_for_spilling(std::uint32_t rows) const {
    std::set<StageEnds> choices(candidate_stages_.begin(), candidate_stages_.end());
    for (const std::uint64_t eighths : {7U, 5U})
      choices.insert(stages_within(graph_, rows, budget_ / 8 * eighths));
    return choices;
  }

  [[nodiscard]] PageGrid grid_for(std::uint32_t strip_rows) const {
    return {graph_, std::max(min_strip_rows(graph_), std::bit_floor(strip_rows / 8))};
  }

  // How many pages fit in the budget, beside a page table that is large enough to seldom need refilling.
  [[nodiscard]] std::uint64_t slots(const PageGrid& grid) const {
    constexpr std::uint64_t kMaxTableBytes = 4 << 20;
    return (budget_ - std::min(budget_ / 1024, kMaxTableBytes)) / grid.page_bytes();
  }

  // `transit_share` is the share of the slots that is kept for pages in transit.
  [[nodiscard]] std::optional<Schedule> attempt(const StageEnds& stages, std::uint32_t rows,
                                                double transit_share) const {
    const PageGrid grid = grid_for(rows);
    const std::vector<Strip> strips = order_strips(graph_, stages, rows);
    const std::uint64_t in_use = grid.max_launch_pages(strips);
    const std::uint64_t bank_slots = max_bank_bytes_ / grid.page_bytes();
    if (in_use * (grid.page_bytes() + kEntryBytes) > budget_ || bank_slots == 0) return std::nullopt;
    const std::uint64_t allowed =
        std::clamp(slots(grid), in_use, (budget_ - in_use * kEntryBytes) / grid.page_bytes());
    // Spare slots let uploads run ahead, and downloads behind.
    const std::uint64_t spare = 4 * (rows / (1U << grid.shift(widest_plane())) + 1);
    const std::uint64_t wanted = grid.max_live_pages(strips) + spare;
    const std::uint64_t banks = (std::min(allowed, wanted) + bank_slots - 1) / bank_slots;
    // Several banks never fill evenly, so they get a quarter more.
    const std::uint64_t total = std::min(allowed, banks == 1 ? wanted : wanted + wanted / 4);

    Schedule schedule{.grid = grid, .stages = stages, .strip_rows = rows};
    const PageUses uses(grid, strips);
    const auto place = [&](std::uint64_t bank_count, std::uint64_t slots_each) {
      const auto in_transit = static_cast<std::uint64_t>(transit_share * static_cast<double>(slots_each));
      return place_pages(schedule, strips, uses, {bank_count, slots_each, in_transit});
    };
    if (!place(banks, std::min(total / banks, bank_slots)) && !place(1, std::min(allowed, bank_slots)))
      return std::nullopt;
    schedule.table_capacity =
        std::min<std::uint64_t>({schedule.table.size(), (budget_ - schedule.device_bytes()) / kEntryBytes,
                                 max_bank_bytes_ / kEntryBytes});
    return schedule;
  }

  [[nodiscard]] std::uint32_t widest_plane() const {
    return static_cast<std::uint32_t>(std::ranges::max_element(graph_.planes, {}, &PlaneShape::row_bytes) -
                                      graph_.planes.begin());
  }

  const PassGraph& graph_;
  std::uint64_t budget_;
  std::uint64_t max_bank_bytes_;
  std::vector<std::uint32_t> heights_;
  std::vector<StageEnds> candidate_stages_;
};

}  // namespace

std::uint64_t Schedule::device_bytes() const {
  return std::accumulate(bank_bytes.begin(), bank_bytes.end(), table_capacity * kEntryBytes);
}

std::uint64_t Schedule::bytes_of(const PageTransfer& transfer) const {
  return transfer.rows * grid.graph().planes[transfer.plane].row_bytes;
}

std::uint64_t Schedule::bytes_of(std::span<const PageTransfer> transfers) const {
  std::uint64_t bytes = 0;
  for (const PageTransfer& transfer : transfers) bytes += bytes_of(transfer);
  return bytes;
}

std::uint64_t least_budget(const PassGraph& graph) {
  const std::uint32_t rows = min_strip_rows(graph);
  const PageGrid grid(graph, rows);
  return grid.max_launch_pages(order_strips(graph, stage_for_each_pass(graph), rows)) *
         (grid.page_bytes() + kEntryBytes);
}

std::optional<Schedule> best_schedule(const PassGraph& graph, std::uint64_t budget,
                                      std::uint64_t max_allocation) {
  if (budget < least_budget(graph)) return std::nullopt;
  const ScheduleSearch search(graph, budget, max_allocation);
  std::optional<Schedule> schedule = search.without_spills();
  return schedule ? std::move(schedule) : search.with_spills();
}

}  // namespace backstall::plan
