// Tests channel-stall against simulated FPGA designs, whose slow stage and true speed-up are known.

#include <cmath>
#include <cstdio>
#include <random>

#include "analysis.hpp"
#include "queue_model.hpp"

namespace backstall::queue_model {
namespace {

class RandomSource {
 public:
  explicit RandomSource(unsigned seed) : random_(seed) {}
  // Not the library's distribution, whose results differ between versions.
  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }
  std::size_t below(std::size_t count) { return random_() % count; }

 private:
  std::mt19937 random_;
};

// Connected, with forks, joins and autorun kernels.
Design random_design(RandomSource& random, int most_cost, int cycles) {
  Design design;
  design.workers.resize(random.between(3, 12));
  const std::size_t count = design.workers.size();
  for (std::size_t i = 0; i < count; ++i) {
    design.workers[i] = {{random.between(1, most_cost)},
                         random.below(2) == 0,
                         i > 0 && random.below(3) == 0 ? random.between(1, 20'000) : 0};
    if (i > 0)
      design.queues.push_back({i - 1 - random.below(std::min<std::size_t>(i, 3)), i, 1 << random.below(5)});
  }
  for (int extra = random.between(0, 5) + cycles; extra > 0; --extra) {
    const std::size_t late = 1 + random.below(count - 1);
    const std::size_t early = random.below(late);
    const int depth = 1 << random.below(5);
    design.queues.push_back(extra > cycles ? Queue{early, late, depth}
                                           : Queue{late, early, depth, random.between(1, depth)});
  }
  return design;
}

// Makes one stage take 2 to 8 times as long as the slowest of the rest.
std::size_t slow_one_down(RandomSource& random, Design& design) {
  const std::size_t slow = random.below(design.workers.size());
  design.workers[slow].costs = {1};
  const int usual = std::ranges::max(design.workers, {}, &Worker::costs).costs.front();
  design.workers[slow].costs = {usual * random.between(2, 8)};
  return slow;
}

std::vector<synthetic::Finding> stalls_in(const Simulation& simulation) {
  return synthetic::Rule("channel-stall").findings(simulation.counters());
}

// Empty if no stage is blamed.
std::string blamed_stage(const Simulation& simulation) {
  const std::vector<synthetic::Finding> found = stalls_in(simulation);
  return found.empty() || found.front().is_null("stage") ? "" : found.front().text("stage");
}

double predicted_speedup(const Simulation& simulation) {
  const std::vector<synthetic::Finding> found = stalls_in(simulation);
  return found.empty() ? 0 : found.front().real("speedup");
}

double true_speedup(const Simulation& before, const Simulation& after) {
  return static_cast<double>(before.cycles()) / static_cast<double>(after.cycles());
}

TEST(SimulatedChannels, NamesTheSlowStageOfRandomGraphs) {
  int named = 0;
  int wrong = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    RandomSource random(seed);
    Design design = random_design(random, 3, static_cast<int>(seed % 3));
    const std::string slow = stage_name(slow_one_down(random, design));
    const std::string stage = blamed_stage(Simulation(design));
    named += stage == slow ? 1 : 0;
    wrong += stage != slow && !stage.empty() ? 1 : 0;
  }
  std::printf("named in %d of 1000 graphs; another stage in %d\n", named, wrong);
  EXPECT_GE(named, 990);
  EXPECT_LE(wrong, 2);
}

TEST(SimulatedChannels, BlamesNoStageWhereAllAreEquallyFast) {
  int blamed = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    RandomSource random(seed);
    Design design = random_design(random, 1, static_cast<int>(seed % 3));
    for (Worker& worker : design.workers) worker.costs = {static_cast<int>(1 + seed % 4)};
    blamed += blamed_stage(Simulation(design)).empty() ? 0 : 1;
  }
  std::printf("a stage is blamed in %d of 300 graphs\n", blamed);
  EXPECT_LE(blamed, 3);
}

TEST(SimulatedChannels, PredictsTheThroughputOfTheCuredDesign) {
  int close = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    RandomSource random(seed);
    Design design = random_design(random, 3, 0);
    const std::size_t slow = slow_one_down(random, design);
    const Simulation before(design);
    design.workers[slow].costs = {1};
    design.workers[slow].costs = std::ranges::max(design.workers, {}, &Worker::costs).costs;
    const double real = true_speedup(before, Simulation(design));
    close += std::abs(predicted_speedup(before) / real - 1) <= 0.25 ? 1 : 0;
  }
  std::printf("within 25%% in %d of 200 graphs\n", close);
  EXPECT_GE(close, 170);
}

TEST(SimulatedChannels, AdvisesDepthOnlyWhereItHelps) {
  const auto bursts = [](int first, int second) {
    std::vector<int> costs(40, first);
    std::fill_n(costs.begin(), 20, second);
    return Worker{costs};
  };
  const std::vector<std::pair<Design, bool>> cases{
      {{{bursts(1, 9), bursts(9, 1)}, {{0, 1, 1}}, 2000}, true},
      {{{Worker{{1}}, Worker{{5}}, Worker{{1}}}, {{0, 1, 1}, {1, 2, 1}}, 2000}, false}};
  for (auto [design, helps] : cases) {
    const Simulation shallow(design);
    const std::vector<synthetic::Finding> found = stalls_in(shallow);
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found.front().flag("more_depth_helps"), helps);
    for (Queue& queue : design.queues) queue.depth = 64;
    const double gain = true_speedup(shallow, Simulation(design));
    EXPECT_NEAR(gain, helps ? found.front().real("speedup") : 1, 0.05);
  }
}

}  // namespace
}  // namespace backstall::queue_model
