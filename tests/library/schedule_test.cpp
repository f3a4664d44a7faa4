// Tests a Pipeline's schedules by simulating them, without a device.

#include "library/plan/schedule.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "library/plan/cost_model.hpp"
#include "random.hpp"

namespace backstall::library_tests {
namespace {

using namespace plan;

// Simulates a schedule on labelled rows, in any order that its dependencies allow.
class Simulator {
 public:
  explicit Simulator(const Schedule& schedule)
      : schedule_(schedule),
        grid_(schedule.grid),
        graph_(grid_.graph()),
        banks_(schedule.bank_bytes.size()) {}

  void play(Random& random) {
    // One list that is much faster than the others shows a missing dependency soonest.
    const std::array speed{1 + random.below(30), 1 + random.below(30), 1 + random.below(30)};
    const auto ready = [&](const auto& steps, std::uint32_t next) {
      return next < steps.size() && done_.covers(steps[next].after);
    };
    while (!::testing::Test::HasFailure()) {
      const std::uint32_t up = ready(schedule_.uploads, done_.uploads) ? speed[0] * speed[0] : 0;
      const std::uint32_t run = ready(schedule_.launches, done_.launches) ? speed[1] * speed[1] : 0;
      const std::uint32_t down = ready(schedule_.downloads, done_.downloads) ? speed[2] * speed[2] : 0;
      if (up + run + down == 0) break;
      const std::uint32_t draw = random.below(up + run + down);
      if (draw < up) {
        move(schedule_.uploads[done_.uploads++], true);
      } else if (draw < up + run) {
        launch(schedule_.launches[done_.launches++]);
      } else {
        move(schedule_.downloads[done_.downloads++], false);
      }
    }
    EXPECT_EQ(done_.launches, schedule_.launches.size());
    EXPECT_EQ(computed_.size(), graph_.passes.size() * graph_.height);
    EXPECT_EQ(delivered_.size(),
              graph_.height * std::ranges::count(graph_.planes, PlaneRole::kOutput, &PlaneShape::role));
  }

 private:
  using Row = std::pair<std::uint32_t, std::uint32_t>;
  using Memory = std::map<std::uint64_t, Row>;

  [[nodiscard]] std::uint64_t bytes_of(const Row& row) const { return graph_.planes[row.first].row_bytes; }

  void put(Memory& memory, std::uint64_t size, std::uint64_t offset, const Row& row) const {
    EXPECT_LE(offset + bytes_of(row), size);
    auto first = memory.lower_bound(offset);
    if (first != memory.begin() && std::prev(first)->first + bytes_of(std::prev(first)->second) > offset)
      --first;
    memory.erase(first, memory.lower_bound(offset + bytes_of(row)));
    memory[offset] = row;
  }

  static void expect(const Memory& memory, std::uint64_t offset, const Row& row) {
    const auto found = memory.find(offset);
    EXPECT_TRUE(found != memory.end() && found->second == row)
        << "plane " << row.first << ", row " << row.second;
  }

  void move(const PageTransfer& move, bool up) {
    const std::uint32_t bank = schedule_.bank_of_plane[move.plane];
    const PlaneRole role = graph_.planes[move.plane].role;
    for (std::uint32_t line = 0; line < move.rows; ++line) {
      const Row row{move.plane, move.top + line};
      const std::uint64_t skipped = line * bytes_of(row);
      if (up) {
        if (role == PlaneRole::kIntermediate) expect(spill_, move.spill_offset + skipped, row);
        EXPECT_TRUE(role != PlaneRole::kOutput || delivered_.contains(row));
        put(banks_[bank], schedule_.bank_bytes[bank], move.bank_offset + skipped, row);
        continue;
      }
      expect(banks_[bank], move.bank_offset + skipped, row);
      if (role == PlaneRole::kIntermediate) {
        put(spill_, schedule_.spill_bytes, move.spill_offset + skipped, row);
      } else {
        EXPECT_TRUE(delivered_.insert(row).second);
      }
    }
  }

  void launch(const PagedLaunch& launch) {
    const auto [pass, top, bottom] = launch.strip;
    for (std::uint32_t y = top; y < bottom; ++y) EXPECT_TRUE(computed_.emplace(pass, y).second);
    // A kernel may write before it reads, so the writes are simulated first.
    for (const bool writing : {true, false}) {
      std::size_t entry = launch.table_start;
      std::size_t read = 0;
      grid_.for_each_window(launch.strip, [&](const PageWindow& window) {
        const std::uint32_t reach = window.written ? 0 : graph_.passes[launch.strip.pass].reads[read++].reach;
        const std::uint32_t bank = schedule_.bank_of_plane[window.plane];
        const std::uint32_t shift = grid_.shift(window.plane);
        const std::uint32_t end = std::min(launch.strip.bottom + reach, graph_.height);
        for (std::uint32_t y = launch.strip.top - std::min(launch.strip.top, reach);
             y < end && window.written == writing; ++y) {
          const Row row{window.plane, y};
          const std::uint64_t offset = schedule_.table[entry + (y >> shift) - window.first] * kPageAlignment +
                                       y % (1U << shift) * bytes_of(row);
          writing ? put(banks_[bank], schedule_.bank_bytes[bank], offset, row)
                  : expect(banks_[bank], offset, row);
        }
        entry += window.end - window.first;
      });
      EXPECT_LE(entry - launch.table_start, schedule_.table_capacity);
    }
  }

  const Schedule& schedule_;
  const PageGrid& grid_;
  const PassGraph& graph_;
  StepCounts done_;
  std::vector<Memory> banks_;
  Memory spill_;
  std::set<Row> computed_;
  std::set<Row> delivered_;
};

PassGraph linear_graph(std::uint32_t height, std::uint32_t passes, std::uint32_t reach) {
  constexpr std::uint64_t kRowBytes = 1 << 16;
  PassGraph graph{height, {{kRowBytes, PlaneRole::kInput}}, {}};
  for (std::uint32_t pass = 0; pass < passes; ++pass) {
    graph.planes.push_back({kRowBytes, pass + 1 == passes ? PlaneRole::kOutput : PlaneRole::kIntermediate});
    graph.passes.push_back({{{pass, reach}}, {pass + 1}});
  }
  return graph;
}

// Each round goes down a pyramid of `levels` with doubling reaches, and up again. Every level leaves a plane
// that waits for the way up.
PassGraph pyramid_graph(std::uint32_t height, std::uint32_t levels, std::uint32_t rounds) {
  constexpr std::uint64_t kRowBytes = 1 << 16;
  PassGraph graph{height, {{kRowBytes, PlaneRole::kInput}}, {}};
  const auto add_plane = [&] {
    graph.planes.push_back({kRowBytes});
    return static_cast<std::uint32_t>(graph.planes.size() - 1);
  };
  std::uint32_t image = 0;
  for (std::uint32_t round = 0; round < rounds; ++round) {
    std::vector<std::uint32_t> skipped;
    for (std::uint32_t level = 0; level < levels; ++level) {
      skipped.push_back(add_plane());
      graph.passes.push_back({{{image, 2U << level}}, {skipped.back(), add_plane()}});
      image = graph.passes.back().writes.back();
    }
    for (std::uint32_t level = levels; level-- > 0;) {
      graph.passes.push_back({{{image, 1U << level}, {skipped[level], 1U << level}}, {add_plane()}});
      image = graph.passes.back().writes.back();
    }
  }
  graph.planes.back().role = PlaneRole::kOutput;
  return graph;
}

std::uint64_t image_bytes(const PassGraph& graph) { return graph.height * graph.planes[0].row_bytes; }

TEST(Schedule, RandomGraphsGetEachRowOnceWithinTheBudget) {
  unsigned spilling = 0;
  unsigned banked = 0;
  for (unsigned seed = 0; seed < seeds(400) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const PassGraph graph = random_graph(random, random.between(1, 1 << random.below(20)), 700);
    const std::uint64_t least = least_budget(graph);
    const std::uint64_t budget = random_budget(random, least);
    const std::uint64_t largest = random.one_in(3) ? random.between(least, budget) : UINT64_MAX;
    EXPECT_FALSE(best_schedule(graph, least - 1, largest));
    const std::optional<Schedule> schedule = best_schedule(graph, budget, largest);
    ASSERT_TRUE(schedule);
    EXPECT_LE(schedule->device_bytes(), budget);
    EXPECT_LE(std::ranges::max(schedule->bank_bytes), largest);
    Simulator(*schedule).play(random);
    spilling += schedule->spill_bytes > 0 ? 1 : 0;
    banked += schedule->bank_bytes.size() > 1 ? 1 : 0;
  }
  EXPECT_GT(spilling, 40U);
  EXPECT_GT(banked, 10U);
}

TEST(Schedule, ShortReachesStreamThroughAFractionOfOneImage) {
  const PassGraph graph = linear_graph(4096, 20, 3);
  const std::uint64_t image = image_bytes(graph);
  const Schedule schedule = best_schedule(graph, image / 4, UINT64_MAX).value();
  EXPECT_EQ(schedule.bytes_of(schedule.uploads), image);
  EXPECT_EQ(schedule.bytes_of(schedule.downloads), image);
}

TEST(Schedule, IntermediatesShareMemoryEvenWhenThereIsPlenty) {
  const PassGraph graph = linear_graph(4096, 40, 1000);
  const Schedule schedule = best_schedule(graph, UINT64_MAX, UINT64_MAX).value();
  EXPECT_LT(schedule.device_bytes(), 3 * graph.planes[0].row_bytes * graph.height);
}

TEST(Schedule, ALongChainMovesOneImageBetweenStages) {
  // The reaches add up to four images, so a budget of one image needs about five stages.
  const PassGraph graph = linear_graph(4096, 64, 128);
  const Schedule schedule = best_schedule(graph, image_bytes(graph), UINT64_MAX).value();
  EXPECT_LE(schedule.bytes_of(schedule.uploads), 7 * image_bytes(graph));
  EXPECT_LE(schedule.bytes_of(schedule.downloads), 7 * image_bytes(graph));
  EXPECT_LE(schedule.spill_bytes, image_bytes(graph) * 9 / 8);
}

TEST(Schedule, StagesEndWhereLittleDataWaits) {
  // Three passes fit in a stage, but a stage that long would end inside a pyramid.
  const PassGraph graph = pyramid_graph(4096, 1, 4);
  const std::uint64_t round_bytes = (3 * 32 + 8) * graph.planes[0].row_bytes;
  EXPECT_EQ(stages_within(graph, 32, round_bytes * 3 / 2), (StageEnds{2, 4, 6, 8}));
  EXPECT_EQ(stages_within(graph, 32, 1), stage_for_each_pass(graph));
  EXPECT_EQ(stages_within(graph, 32, 4 * round_bytes), one_stage(graph));
}

TEST(Schedule, PyramidsMoveOnlyThePlanesThatWaitAndLessWithMoreMemory) {
  constexpr std::uint32_t kLevels = 9;
  constexpr std::uint32_t kRounds = 4;
  const PassGraph graph = pyramid_graph(3000, kLevels, kRounds);
  const std::uint64_t image = image_bytes(graph);
  // At worst, every waiting plane and each round's result go to the host once.
  std::uint64_t limit = kRounds * (kLevels + 1) * image;
  for (const std::uint64_t images : {2U, 3U, 4U, 5U}) {
    SCOPED_TRACE(images);
    const Schedule schedule = best_schedule(graph, images * image, UINT64_MAX).value();
    EXPECT_LE(schedule.device_bytes(), images * image);
    EXPECT_LT(schedule.bytes_of(schedule.uploads), limit);
    EXPECT_LT(schedule.bytes_of(schedule.downloads), limit);
    // The host holds only what the device cannot, and not whole planes.
    EXPECT_LT(schedule.spill_bytes + schedule.device_bytes(), 8 * image);
    limit = schedule.bytes_of(schedule.uploads);
  }
}

TEST(Schedule, TheCostModelCountsWaitingAsWellAsBytes) {
  const PassGraph graph = linear_graph(4096, 5, 3);
  Schedule overlapping = best_schedule(graph, UINT64_MAX, UINT64_MAX).value();
  // Nothing may wait for the downloads if they are to come last.
  for (PageTransfer& upload : overlapping.uploads) upload.after.downloads = 0;
  for (PagedLaunch& launch : overlapping.launches) launch.after.downloads = 0;
  Schedule serial = overlapping;
  for (PageTransfer& download : serial.downloads)
    download.after.launches = static_cast<std::uint32_t>(serial.launches.size());
  EXPECT_GT(predicted_seconds(serial), 1.2 * predicted_seconds(overlapping));
}

TEST(Schedule, TransfersCanOverlapTheLaunches) {
  const PassGraph graph = linear_graph(4096, 5, 3);
  const Schedule schedule = best_schedule(graph, UINT64_MAX, UINT64_MAX).value();
  EXPECT_LT(schedule.downloads.front().after.launches, schedule.launches.size() / 4);
  // No upload has to wait for the launch just before the first that needs it.
  for (std::uint32_t launch = 1; launch < schedule.launches.size(); ++launch) {
    const std::uint32_t uploads = schedule.launches[launch].after.uploads;
    if (uploads == 0) continue;
    EXPECT_LT(schedule.uploads[uploads - 1].after.launches, launch);
  }
}

}  // namespace
}  // namespace backstall::library_tests
