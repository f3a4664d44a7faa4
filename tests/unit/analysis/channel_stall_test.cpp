#include <gtest/gtest.h>

#include <random>

#include "findings/finding.hpp"
#include "queue_model.hpp"

namespace backstall::queue_model {
namespace {

class GraphDice {
 public:
  explicit GraphDice(unsigned seed) : random_(seed) {}
  // Not the library's distribution, whose results differ between versions.
  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }
  std::size_t below(std::size_t count) { return random_() % count; }

 private:
  std::mt19937 random_;
};

// Connected, with forks, joins and autorun kernels.
Design random_design(GraphDice& dice, int most_cost, int cycles) {
  Design design;
  design.workers.resize(dice.between(3, 12));
  const std::size_t count = design.workers.size();
  for (std::size_t i = 0; i < count; ++i) {
    design.workers[i] = {{dice.between(1, most_cost)},
                         dice.below(2) == 0,
                         i > 0 && dice.below(3) == 0 ? dice.between(1, 20'000) : 0};
    if (i > 0)
      design.queues.push_back({i - 1 - dice.below(std::min<std::size_t>(i, 3)), i, 1 << dice.below(5)});
  }
  for (int extra = dice.between(0, 5) + cycles; extra > 0; --extra) {
    const std::size_t late = 1 + dice.below(count - 1);
    const std::size_t early = dice.below(late);
    const int depth = 1 << dice.below(5);
    design.queues.push_back(extra > cycles ? Queue{early, late, depth}
                                           : Queue{late, early, depth, dice.between(1, depth)});
  }
  return design;
}

// Makes one stage take 2 to 8 times as long as the slowest of the rest.
std::size_t slow_one_down(GraphDice& dice, Design& design) {
  const std::size_t slow = dice.below(design.workers.size());
  design.workers[slow].costs = {1};
  const int usual = std::ranges::max(design.workers, {}, &Worker::costs).costs.front();
  design.workers[slow].costs = {usual * dice.between(2, 8)};
  return slow;
}

findings::Findings stalls_in(const Simulation& simulation) {
  model::Run run;
  run.pipeline = simulation.counters();
  findings::Findings found;
  findings::find_channel_stalls(findings::AnalysisContext(run), found);
  return found;
}

template <class T>
T stall_evidence(const findings::Findings& found, const std::string& key) {
  if (found.empty()) return {};
  const auto& evidence = found.front().evidence;
  const T* value = std::get_if<T>(&std::ranges::find(evidence, key, &Fields::value_type::first)->second);
  return value != nullptr ? *value : T{};
}

TEST(ChannelStall, NamesTheSlowStageOfRandomGraphs) {
  int named = 0;
  int wrong = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    GraphDice dice(seed);
    Design design = random_design(dice, 3, static_cast<int>(seed % 3));
    const std::string slow = "s" + std::to_string(slow_one_down(dice, design));
    const auto stage = stall_evidence<std::string>(stalls_in(Simulation(design)), "stage");
    named += stage == slow ? 1 : 0;
    wrong += stage != slow && !stage.empty() ? 1 : 0;
  }
  std::printf("named in %d of 1000 graphs; another stage in %d\n", named, wrong);
  EXPECT_GE(named, 990);
  EXPECT_LE(wrong, 2);
}

TEST(ChannelStall, BlamesNoStageWhereAllAreEquallyFast) {
  int blamed = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    GraphDice dice(seed);
    Design design = random_design(dice, 1, static_cast<int>(seed % 3));
    for (Worker& worker : design.workers) worker.costs = {static_cast<int>(1 + seed % 4)};
    blamed += stall_evidence<std::string>(stalls_in(Simulation(design)), "stage").empty() ? 0 : 1;
  }
  std::printf("a stage is blamed in %d of 300 graphs\n", blamed);
  EXPECT_LE(blamed, 3);
}

TEST(ChannelStall, PredictsTheThroughputOfTheCuredDesign) {
  int close = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    GraphDice dice(seed);
    Design design = random_design(dice, 3, 0);
    const std::size_t slow = slow_one_down(dice, design);
    const Simulation before(design);
    design.workers[slow].costs = {1};
    design.workers[slow].costs = std::ranges::max(design.workers, {}, &Worker::costs).costs;
    const double real = share_of(before.cycles(), Simulation(design).cycles());
    close += std::abs(stall_evidence<double>(stalls_in(before), "speedup") / real - 1) <= 0.25 ? 1 : 0;
  }
  std::printf("within 25%% in %d of 200 graphs\n", close);
  EXPECT_GE(close, 170);
}

TEST(ChannelStall, AdvisesDepthOnlyWhereItHelps) {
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
    const findings::Findings found = stalls_in(shallow);
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(stall_evidence<bool>(found, "more_depth_helps"), helps);
    for (Queue& queue : design.queues) queue.depth = 64;
    const double gain = share_of(shallow.cycles(), Simulation(design).cycles());
    EXPECT_NEAR(gain, helps ? stall_evidence<double>(found, "speedup") : 1, 0.05);
  }
}

}  // namespace
}  // namespace backstall::queue_model
