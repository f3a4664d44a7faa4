// Tests the thresholds and the advice of the rule channel-stall. Every window is one second.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kChannelStall("channel-stall");

// The stage "source" feeds the stage "slow" through the channel "data". Their busy times were measured.
RunBuilder two_stages(Nanos slow_busy = kSecond, Nanos source_busy = 500 * kMs, Nanos full = 500 * kMs) {
  RunBuilder run;
  run.stage({.name = "source", .busy = source_busy}).stage({.name = "slow", .busy = slow_busy});
  run.channel({.name = "data", .writer = "source", .reader = "slow", .full = full});
  return run;
}

// The stages "a" and "b", whose busy times are inferred from the channel between them.
RunBuilder joined_by(Channel channel) {
  channel.name = "data";
  channel.writer = "a";
  channel.reader = "b";
  RunBuilder run;
  run.stage({.name = "a"}).stage({.name = "b"}).channel(channel);
  return run;
}

TEST(ChannelStall, BlamesTheStageThatAFullChannelLeadsInto) {
  const Finding found = kChannelStall.finding(joined_by({.full = 750 * kMs}));
  EXPECT_EQ(found.text("cause"), "stage");
  EXPECT_EQ(found.text("stage"), "b");
  EXPECT_EQ(found.text("next_stage"), "a");
  EXPECT_EQ(found.text("channel"), "data");
  EXPECT_DOUBLE_EQ(found.real("speedup"), 4);
  EXPECT_DOUBLE_EQ(found.real("bytes_per_s"), 4e6);
  EXPECT_DOUBLE_EQ(found.real("cured_bytes_per_s"), 16e6);
  EXPECT_FALSE(found.flag("more_depth_helps"));
  EXPECT_EQ(found.saved_wall, 750 * kMs);
  EXPECT_EQ(found.sites, std::vector<std::string>{"b"});
  EXPECT_TRUE(mentions(found.advice, "Shorten its loop's initiation interval, move more in each item"));
  EXPECT_TRUE(mentions(found.advice, "More depth would not help"));
  EXPECT_EQ(found.fix, "");
}

TEST(ChannelStall, BlamesTheStageThatAnEmptyChannelLeadsOutOf) {
  EXPECT_EQ(kChannelStall.finding(joined_by({.empty = 750 * kMs})).text("stage"), "a");
}

TEST(ChannelStall, NeedsAStageThatIsAFifthSlowerThanTheNext) {
  EXPECT_TRUE(kChannelStall.fires(two_stages(kSecond, 833 * kMs)));
  EXPECT_FALSE(kChannelStall.fires(two_stages(kSecond, 834 * kMs)));
}

TEST(ChannelStall, NeedsAStallOfATenthOfTheWindow) {
  EXPECT_TRUE(kChannelStall.fires(two_stages(kSecond, 500 * kMs, 100 * kMs)));
  EXPECT_FALSE(kChannelStall.fires(two_stages(kSecond, 500 * kMs, 99 * kMs)));
}

TEST(ChannelStall, NeedsAGainOfFivePercentOfTheWindow) {
  EXPECT_TRUE(kChannelStall.fires(two_stages(200 * kMs, 150 * kMs)));
  EXPECT_FALSE(kChannelStall.fires(two_stages(200 * kMs, 151 * kMs)));
}

TEST(ChannelStall, InAnEmulatorNeedsALeadOfHalfAndAGainOfFiveMilliseconds) {
  EXPECT_TRUE(kChannelStall.fires(two_stages(kSecond, 666 * kMs).emulated()));
  EXPECT_FALSE(kChannelStall.fires(two_stages(kSecond, 667 * kMs).emulated()));
  EXPECT_TRUE(kChannelStall.fires(two_stages(6 * kMs, kMs).emulated()));
  EXPECT_FALSE(kChannelStall.fires(two_stages(6 * kMs - 1, kMs).emulated()));
  const Finding found = kChannelStall.finding(two_stages().emulated());
  EXPECT_TRUE(mentions(found.title, "of CPU time"));
  EXPECT_TRUE(mentions(found.advice, "These times are the CPU's"));
}

TEST(ChannelStall, AdvisesByTheCyclesThatAnItemTakes) {
  EXPECT_TRUE(mentions(kChannelStall.finding(two_stages().clock_rate(1.11e6)).advice, "It takes 1.1 cycles"));
  EXPECT_TRUE(
      mentions(kChannelStall.finding(two_stages().clock_rate(1.09e6)).advice, "an item in every cycle"));
}

TEST(ChannelStall, BlamesMemoryThatStallsForAThirdOfTheBusyTime) {
  const Finding found =
      kChannelStall.finding(two_stages().memory_port({.stage = "slow", .stalled = 334 * kMs}));
  EXPECT_EQ(found.text("cause"), "memory");
  EXPECT_EQ(found.text("memory_port"), "load from DDR");
  EXPECT_EQ(found.saved_wall, 334 * kMs);
  EXPECT_TRUE(mentions(found.title, "stalls for 33% of the time"));
  EXPECT_TRUE(mentions(found.advice, "long, aligned bursts"));
  EXPECT_EQ(
      kChannelStall.finding(two_stages().memory_port({.stage = "slow", .stalled = 333 * kMs})).text("cause"),
      "stage");
}

TEST(ChannelStall, BlamesMemoryFromEightyFivePercentOfItsBandwidth) {
  const auto at_share = [](double share) {
    return kChannelStall.finding(two_stages().memory_port({.stage = "slow", .share_of_peak = share}));
  };
  EXPECT_TRUE(mentions(at_share(0.85).title, "runs at the limit of its bandwidth"));
  EXPECT_EQ(at_share(0.84).text("cause"), "stage");
}

TEST(ChannelStall, BlamesTheDepthOfAChannelThatIsFullAndEmptyForATenthEach) {
  const Finding found = kChannelStall.finding(joined_by({.full = 101 * kMs, .empty = 101 * kMs}));
  EXPECT_EQ(found.text("cause"), "depth");
  EXPECT_TRUE(found.is_null("stage"));
  EXPECT_TRUE(found.flag("more_depth_helps"));
  EXPECT_EQ(found.table("shallow_channels").at(0).integer("depth"), 8U);
  EXPECT_TRUE(mentions(found.advice, "More depth there would help"));
  EXPECT_FALSE(kChannelStall.fires(joined_by({.full = 101 * kMs, .empty = 99 * kMs})));
}

TEST(ChannelStall, AdvisesDepthBesideASlowStageIfTheRarerStallIsAQuarterOfTheOther) {
  const auto advice_at = [](Nanos empty) {
    return kChannelStall.finding(joined_by({.full = 600 * kMs, .empty = empty})).advice;
  };
  EXPECT_TRUE(mentions(advice_at(151 * kMs), "More depth would also help in data"));
  EXPECT_TRUE(mentions(advice_at(149 * kMs), "More depth would not help"));
}

TEST(ChannelStall, NamesTheKernelWhoseCopiesAreAllSlow) {
  RunBuilder run;
  run.stage({.name = "source", .busy = 100 * kMs});
  for (const char* copy : {"blur[0]", "blur[1]"}) {
    run.stage({.name = copy, .copy_of = "blur"});
    run.channel({.name = "data", .writer = "source", .reader = copy, .full = 400 * kMs});
  }
  const Finding found = kChannelStall.finding(run);
  EXPECT_EQ(found.text("stage"), "blur");
  EXPECT_TRUE(mentions(found.title, "blur[0] and blur[1] hold up the pipeline"));
}

TEST(ChannelStall, GivesTheFourWorstOfSeveralPipelines) {
  RunBuilder run;
  for (Nanos i = 3; i <= 7; ++i) {
    const std::string name = std::to_string(i);
    const std::string source = std::to_string(-i);
    run.stage({.name = source}).stage({.name = name});
    run.channel({.name = name, .writer = source, .reader = name, .full = i * 100 * kMs});
  }
  const std::vector<Finding> found = kChannelStall.findings(run);
  ASSERT_EQ(found.size(), 4U);
  EXPECT_EQ(found.front().text("stage"), "7");
  EXPECT_EQ(found.back().text("stage"), "4");
}

TEST(ChannelStall, ReportsEndsThatDifferByMoreThanTheChannelHolds) {
  const Finding found = kChannelStall.finding(joined_by({.items = 100, .items_read = 91, .depth = 8}));
  EXPECT_EQ(found.text("cause"), "item-counts");
  EXPECT_EQ(found.integer("written"), 100U);
  EXPECT_EQ(found.integer("read"), 91U);
  EXPECT_TRUE(mentions(found.advice, "both loops make the same number of trips"));
  EXPECT_FALSE(kChannelStall.fires(joined_by({.items = 100, .items_read = 92, .depth = 8})));
  EXPECT_FALSE(kChannelStall.fires(joined_by({.items = 100, .items_read = 100})));
  EXPECT_TRUE(kChannelStall.fires(joined_by({.items = 100, .items_read = 101})));
}

}  // namespace
}  // namespace backstall::synthetic
