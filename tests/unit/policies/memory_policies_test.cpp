// Tests the policies of the fixes `pool` and `releases`.

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "policies/deferred_releases.hpp"
#include "policies/free_list.hpp"

namespace backstall::policies {
namespace {

struct Item {
  char key;
  std::uint64_t size;
  [[nodiscard]] std::uint64_t bytes() const { return size; }
  bool operator==(const Item&) const = default;
};

TEST(FreeList, GivesOutTheOldestMatch) {
  FreeList<Item> list;
  for (const Item& item : {Item{'a', 1}, Item{'b', 2}, Item{'b', 3}}) list.put(item);
  EXPECT_EQ(list.take('b'), (Item{'b', 2}));
  EXPECT_FALSE(list.take('c'));
  EXPECT_EQ(list.put({'c', 10}), 14U);
}

TEST(FreeList, EvictsTheOldestItemsToStayUnderTheProgramsPeak) {
  FreeList<Item> list;
  list.note_live_bytes(100);
  list.put({'a', 30});
  list.put({'b', 30});
  // The program holds 20 bytes besides these.
  EXPECT_TRUE(list.make_room(80, 20).empty());
  EXPECT_EQ(list.make_room(80, 21), (std::vector{Item{'a', 30}}));
  EXPECT_EQ(list.make_room(50, UINT64_MAX), (std::vector{Item{'b', 30}}));
}

TEST(FreeList, LimitsTheNumberOfItems) {
  FreeList<Item> list;
  list.note_live_bytes(1 << 20);
  for (std::size_t i = 0; i < FreeList<Item>::kMaxItems + 2; ++i) list.put({'a', 1});
  EXPECT_EQ(list.make_room(0, 1).size(), 2U);
}

constexpr PendingWork kOwnUses{.uses_pending = true, .uses_are_newest = true};
constexpr PendingWork kOtherWork{.other_work_pending = true};
constexpr ReleaseBehavior::Trial kWaited{.blocked = true, .all_work_ended = true};
constexpr ReleaseBehavior::Trial kReturnedEarly{.blocked = false, .all_work_ended = false};

TEST(ReleaseBehavior, LearnsFirstWhetherReleasesBlockAndThenForWhat) {
  ReleaseBehavior releases;
  EXPECT_FALSE(releases.wants_trial({}));
  releases.add_trial(kOwnUses, kWaited, true);
  EXPECT_TRUE(releases.would_block(kOwnUses));
  EXPECT_FALSE(releases.would_block(kOtherWork));
  EXPECT_FALSE(releases.wants_trial(kOwnUses));
  EXPECT_TRUE(releases.wants_trial(kOtherWork));
  releases.add_trial(kOtherWork, kWaited, true);
  EXPECT_TRUE(releases.would_block(kOtherWork));
  EXPECT_FALSE(releases.wants_trial(kOtherWork));
}

TEST(ReleaseBehavior, SaysNoOnlyIfAReleaseReturnedBeforeTheObjectsOwnUses) {
  ReleaseBehavior releases;
  releases.add_trial(kOtherWork, kReturnedEarly, true);
  EXPECT_EQ(releases.blocks(), Verdict::kUnknown);
  releases.add_trial(kOwnUses, kReturnedEarly, true);
  EXPECT_EQ(releases.blocks(), Verdict::kNo);
}

TEST(ReleaseBehavior, NeedsTwoTrialsOfOwnUsesOnACpuDevice) {
  ReleaseBehavior releases;
  releases.add_trial(kOtherWork, kWaited, false);
  releases.add_trial(kOwnUses, kWaited, false);
  EXPECT_EQ(releases.blocks(), Verdict::kUnknown);
  releases.add_trial(kOwnUses, kWaited, false);
  EXPECT_EQ(releases.blocks(), Verdict::kYes);
}

TEST(ReleaseBehavior, ASlowReleaseOverrulesTheCalibration) {
  ReleaseBehavior releases;
  releases.set_calibration(ReleaseWaits::kNothing);
  EXPECT_FALSE(releases.wants_trial(kOwnUses));
  releases.note_slow_release();
  EXPECT_TRUE(releases.wants_trial(kOwnUses));
  releases.add_trial(kOwnUses, kWaited, true);
  EXPECT_TRUE(releases.would_block(kOwnUses));
}

TEST(ReleaseBehavior, ChecksNowAndThenThatReleasesStillBlock) {
  ReleaseBehavior releases;
  releases.set_calibration(ReleaseWaits::kOwnUses);
  for (const int expected : {50, 333}) {
    int count = 0;
    for (; releases.would_block(kOwnUses); ++count) releases.count_spared_release();
    EXPECT_EQ(count, expected);
    EXPECT_TRUE(releases.wants_trial(kOwnUses));
    releases.add_trial(kOwnUses, expected == 50 ? kWaited : kReturnedEarly, true);
  }
  EXPECT_EQ(releases.blocks(), Verdict::kNo);
}

TEST(ReleaseBehavior, GivesUpAfterManyTrialsThatToldNothing) {
  ReleaseBehavior releases;
  int trials = 0;
  for (; trials < 1000 && releases.wants_trial(kOwnUses); ++trials) releases.count_trial();
  EXPECT_EQ(trials, 64);
}

// A context whose commands are numbered, and take 15 ms each on a clock of its own.
struct FakeContext {
  int enqueued = 1;
  int ended = 0;
  int stuck_after = 1000;
  bool released = false;
};

struct FakeBackend {
  using Object = int;
  using Context = FakeContext*;
  struct Fence {
    FakeContext* context;
    int commands;
    [[nodiscard]] bool passed() const { return context->ended >= commands; }
    static bool is_valid() { return true; }
    // NOLINTNEXTLINE(modernize-use-nodiscard)
    bool sleep_until_passed(const BackoffSchedule& schedule) const {
      if (schedule.give_up_after == kMaxOwnWait)
        context->ended = std::max(context->ended, std::min(commands, context->stuck_after));
      return passed();
    }
  };

  static Fence fence_behind_all_work(Context context) { return {context, context->enqueued}; }
  static bool is_released(Context context) { return context->released; }
  void release(int object) const { released.push_back(object); }
  [[nodiscard]] Nanos now() const { return timed.ended * (15 * kMillisecond); }

  const FakeContext& timed;
  std::vector<int>& released;
};

class DeferredReleasesTest : public testing::Test {
 protected:
  DeferredReleasesTest() { behavior.set_calibration(ReleaseWaits::kWholeContext); }
  void defer(int object, FakeContext& in) { EXPECT_TRUE(deferred.defer(backend, object, 10, &in, behavior)); }
  void drain() {
    deferred.drain(backend, [this](const FakeContext* other) { return other == &context; });
  }

  FakeContext context;
  std::vector<int> released;
  FakeBackend backend{context, released};
  ReleaseBehavior behavior;
  DeferredReleases<FakeBackend> deferred;
};

TEST_F(DeferredReleasesTest, DrainsOneContextAndKeepsTheOthers) {
  FakeContext other;
  defer(1, context);
  defer(2, other);
  drain();
  EXPECT_EQ(released, std::vector{1});
  EXPECT_TRUE(deferred.holds_any());
}

TEST_F(DeferredReleasesTest, AContextIsNotIdleWhileLaterWorkCouldBlockTheRelease) {
  defer(1, context);
  context = {.enqueued = 2, .ended = 1};
  deferred.drain_idle(backend);
  EXPECT_TRUE(released.empty());
  context.ended = 2;
  deferred.drain_idle(backend);
  EXPECT_EQ(released, std::vector{1});
  EXPECT_FALSE(deferred.holds_any());
}

TEST_F(DeferredReleasesTest, KeepsTheMemoryBehindStuckWorkUntilTheContextIsReleased) {
  defer(1, context);
  context = {.enqueued = 2, .stuck_after = 1};
  drain();
  EXPECT_TRUE(released.empty());
  context.released = true;
  drain();
  EXPECT_EQ(released, std::vector{1});
}

TEST_F(DeferredReleasesTest, CountsOnlyTheWaitsForLaterWorkAsItsCost) {
  for (const bool too_much : {false, true}) {
    context.enqueued += 10;
    defer(1, context);
    ++context.enqueued;
    drain();
    EXPECT_EQ(deferred.has_cost_too_much(backend.now()), too_much);
  }
  EXPECT_FALSE(deferred.has_cost_too_much(backend.now() + 10 * kSecond));
}

}  // namespace
}  // namespace backstall::policies
