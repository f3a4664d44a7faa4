// Tests what `diff --fail-on-worse` takes for a regression, and what for chance.

#include "report/diff/regressions.hpp"

#include "analysis.hpp"
#include "backends/registry/advice/tables.hpp"

namespace backstall::synthetic {
namespace {

struct Program {
  Processor processor = Processor::kGpu;
  int launches = 40;
  Nanos kernel_time = kMs;
  Nanos every_fourth_kernel_time = kernel_time;
  std::uint64_t bytes = 1 << 20;
  Nanos build_time = 10 * kMs;
  Nanos host_time = 100 * kMs;
  Ending ending = Ending::kExited;

  [[nodiscard]] model::Run run() const {
    RunBuilder builder(Api::kOpenCl, processor);
    const Memory memory = builder.build({.time = build_time, .source = 1}).work(host_time).allocate(bytes);
    builder.create_kernel("blur");
    for (int i = 0; i < launches; ++i)
      builder.launch({.time = i % 4 == 0 ? every_fourth_kernel_time : kernel_time, .uses = {memory}});
    return builder.wait().ends(ending).load();
  }
};

std::string regressions(const Program& before, const Program& after) {
  const std::array runs{before.run(), after.run()};
  std::string fields;
  for (const report::Regression& each : report::regressions_between({runs[0], backends::advice_tables()},
                                                                    {runs[1], backends::advice_tables()}))
    fields += each.what + " ";
  return fields;
}

TEST(Regressions, ADoubledFigureIsOne) {
  for (const Processor processor : {Processor::kGpu, Processor::kCpu}) {
    EXPECT_EQ(regressions({processor}, {.processor = processor, .launches = 80}), "launch_count kernels ");
    EXPECT_EQ(regressions({processor}, {.processor = processor, .kernel_time = 2 * kMs}), "kernels ");
    EXPECT_EQ(regressions({processor}, {.processor = processor, .bytes = 2 << 20}), "peak_device_bytes ");
  }
  EXPECT_EQ(regressions({.host_time = kSecond}, {.host_time = 2 * kSecond}), "wall_s ");
  EXPECT_EQ(regressions({}, {.ending = Ending::kKilled}), "exit_code ");
}

TEST(Regressions, ChanceAndImprovementsAreNone) {
  EXPECT_EQ(regressions({}, {.launches = 44, .kernel_time = 1200 * kUs, .host_time = 300 * kMs}), "");
  EXPECT_EQ(regressions({}, {.build_time = 5 * kSecond}), "");
  EXPECT_EQ(regressions({}, {.launches = 10, .kernel_time = 100 * kUs, .bytes = 1024}), "");
}

TEST(Regressions, OnlyOnACpuAreAFewSlowLaunchesChance) {
  EXPECT_EQ(
      regressions({Processor::kCpu}, {.processor = Processor::kCpu, .every_fourth_kernel_time = 5 * kMs}),
      "");
  EXPECT_EQ(regressions({}, {.every_fourth_kernel_time = 5 * kMs}), "kernels ");
}

}  // namespace
}  // namespace backstall::synthetic
