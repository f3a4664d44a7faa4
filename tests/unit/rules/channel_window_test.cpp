// Tests the rule channel-window.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kChannelWindow("channel-window");

// The writer is counted for one second. The reader stalls for all of its extra time, and for `true_stall`.
RunBuilder reader_counted_for(Nanos window, Nanos true_stall = 0, bool autorun = true,
                              std::optional<std::uint64_t> items_read = {}) {
  RunBuilder run;
  run.stage({.name = "source"}).stage({.name = "sink", .window = window, .autorun = autorun});
  run.channel({.name = "data",
               .writer = "source",
               .reader = "sink",
               .empty = window - kSecond + true_stall,
               .items_read = items_read});
  return run;
}

std::vector<std::string> window_causes(const RunBuilder& run) {
  std::vector<std::string> causes;
  for (const Evidence& row : kChannelWindow.finding(run).table("explanations"))
    causes.push_back(row.text("cause"));
  return causes;
}

TEST(ChannelWindow, PutsBothEndsOnOneWindow) {
  const Finding found = kChannelWindow.finding(reader_counted_for(4 * kSecond));
  EXPECT_EQ(found.text("channel"), "data");
  EXPECT_DOUBLE_EQ(found.real("window_ratio"), 4);
  EXPECT_DOUBLE_EQ(found.real("write_bytes_per_s"), 4e6);
  EXPECT_DOUBLE_EQ(found.real("read_bytes_per_s"), 1e6);
  EXPECT_DOUBLE_EQ(found.real("common_bytes_per_s"), 4e6);
  EXPECT_DOUBLE_EQ(found.real("stall_share"), 0.75);
  EXPECT_DOUBLE_EQ(found.real("common_stall_share"), 0);
  EXPECT_FALSE(found.saved_wall);
  EXPECT_TRUE(mentions(found.title, "the reader was counted over 4.00 times as long"));
  EXPECT_TRUE(mentions(found.advice, "would leave a stall on the common window"));
  EXPECT_EQ(found.fix, "");
}

TEST(ChannelWindow, NeedsOneWindowToBeAFifthLonger) {
  EXPECT_TRUE(kChannelWindow.fires(reader_counted_for(1200 * kMs)));
  EXPECT_FALSE(kChannelWindow.fires(reader_counted_for(1199 * kMs)));
}

TEST(ChannelWindow, IgnoresAnEmulator) {
  EXPECT_FALSE(kChannelWindow.fires(reader_counted_for(4 * kSecond).emulated()));
}

TEST(ChannelWindow, AdvisesByHowTheKernelIsStarted) {
  EXPECT_TRUE(mentions(kChannelWindow.finding(reader_counted_for(4 * kSecond, 0, true)).advice,
                       "call clGetProfileDataDeviceIntelFPGA just before"));
  EXPECT_TRUE(mentions(kChannelWindow.finding(reader_counted_for(4 * kSecond, 0, false)).advice,
                       "Launch both kernels together"));
}

TEST(ChannelWindow, BlamesASlowStageIfATenthOfStallRemains) {
  using Causes = std::vector<std::string>;
  EXPECT_EQ(window_causes(reader_counted_for(4 * kSecond, 100 * kMs)), (Causes{"idle-time", "slow-stage"}));
  EXPECT_EQ(window_causes(reader_counted_for(4 * kSecond, 99 * kMs)), Causes{"idle-time"});
  EXPECT_TRUE(mentions(kChannelWindow.finding(reader_counted_for(4 * kSecond, 100 * kMs)).advice,
                       "really is empty: a stage is slow"));
}

TEST(ChannelWindow, PutsTheWeightiestExplanationFirst) {
  using Causes = std::vector<std::string>;
  EXPECT_EQ(
      window_causes(
          reader_counted_for(1200 * kMs, 500 * kMs).memory_port({.stage = "source", .stalled = 500 * kMs})),
      (Causes{"saturated-memory", "idle-time"}));
  EXPECT_EQ(window_causes(reader_counted_for(1200 * kMs, 0, true, 500'000)),
            (Causes{"item-counts", "idle-time"}));
}

TEST(ChannelWindow, NamesTheMostUnevenChannel) {
  RunBuilder run = reader_counted_for(2 * kSecond);
  run.stage({.name = "early", .window = 3 * kSecond});
  run.channel({.name = "input", .writer = "early", .reader = "source", .full = 2 * kSecond});
  const Finding found = kChannelWindow.finding(run);
  EXPECT_EQ(found.text("channel"), "input");
  EXPECT_EQ(found.table("channels").size(), 2U);
  EXPECT_TRUE(mentions(found.title, "the writer was counted over 3.00 times as long"));
  EXPECT_TRUE(mentions(found.title, "likewise 1 other channel"));
}

}  // namespace
}  // namespace backstall::synthetic
