// Random pass graphs and budgets for the library's tests, and the tests' environment variables.

#pragma once

#include <algorithm>
#include <cstdlib>
#include <random>

#include "library/plan/wavefront.hpp"

namespace backstall::library_tests {

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  std::uint64_t between(std::uint64_t least, std::uint64_t most) {
    return least + engine_() % (most - least + 1);
  }
  std::uint32_t below(std::size_t count) { return static_cast<std::uint32_t>(between(0, count - 1)); }
  bool one_in(unsigned count) { return below(count) == 0; }

 private:
  std::mt19937_64 engine_;
};

// LIBRARY_TEST_ROUNDS multiplies the number of seeds.
inline unsigned seeds(unsigned usual) {
  const char* rounds = std::getenv("LIBRARY_TEST_ROUNDS");
  return usual * (rounds != nullptr ? static_cast<unsigned>(std::stoul(rounds)) : 1);
}

// LIBRARY_TEST_DEVICE is as the programs' --device.
inline std::string device_wish() {
  const char* selector = std::getenv("LIBRARY_TEST_DEVICE");
  return selector != nullptr ? selector : "cpu";
}

// Its passes have one or two inputs, and no more outputs than inputs. Some planes are never read.
inline plan::PassGraph random_graph(Random& random, std::size_t width, std::uint32_t max_rows) {
  plan::PassGraph graph{.height = 1 + random.below(random.one_in(8) ? 4 : max_rows)};
  const auto add_plane = [&](plan::PlaneRole role) {
    graph.planes.push_back({width * (random.one_in(2) ? 4 : random.between(1, 12)), role});
    return static_cast<std::uint32_t>(graph.planes.size() - 1);
  };
  for (auto inputs = random.between(1, 3); inputs > 0; --inputs) add_plane(plan::PlaneRole::kInput);
  for (auto remaining = random.between(1, 10); remaining > 0; --remaining) {
    plan::PassShape pass;
    for (auto reads = random.between(1, 2); reads > 0; --reads) {
      const auto last = static_cast<std::uint32_t>(graph.planes.size() - 1);
      pass.reads.push_back({random.one_in(2) ? last : random.below(last + 1),
                            random.below(random.one_in(6) ? graph.height : std::min(graph.height, 9U))});
    }
    for (auto writes = random.between(1, pass.reads.size()); writes > 0; --writes)
      pass.writes.push_back(add_plane(remaining == 1 || random.one_in(6) ? plan::PlaneRole::kOutput
                                                                         : plan::PlaneRole::kIntermediate));
    graph.passes.push_back(pass);
  }
  return graph;
}

// A budget from the least that works to far more than is needed.
inline std::uint64_t random_budget(Random& random, std::uint64_t least) {
  return random.one_in(5) ? least : least + random.between(0, least << random.below(9)) / 2;
}

}  // namespace backstall::library_tests
