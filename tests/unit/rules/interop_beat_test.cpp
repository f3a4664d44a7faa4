// Tests how the rule interop-cost tells a wait for the timer's tick or the display's frame from a copy.

#include <functional>
#include <random>

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Nanos kTimerTick = 15'625 * kUs;
constexpr Nanos kDisplayFrame = kSecond / 60;

Nanos until_next(Nanos period, Nanos now) { return period - now % period; }

// A loop that works, hands a texture over and back, and may then be paced. Every step has some jitter.
struct SharingLoop {
  std::function<Nanos(Nanos now)> acquire;
  int rounds = 60;
  Nanos work = kMs;
  Nanos work_jitter = 300 * kUs;
  Nanos acquire_jitter = 50 * kUs;
  Nanos release = kUs;
  Nanos first_launch_delay = 0;
  Nanos pace = 0;  // If not 0, each round ends with a sleep until the next multiple of this.
  Nanos tick = kTimerTick;
  Nanos frame = kDisplayFrame;
  bool waits_in_queue = false;
  bool acquire_waits_for_drawing = false;
  unsigned seed = 1;

  [[nodiscard]] Finding finding() const {
    std::minstd_rand random(seed);
    const auto up_to = [&](Nanos limit) { return static_cast<Nanos>(random()) % (limit + 1); };
    RunBuilder run;
    run.with_periods(tick, frame);
    const Queue opencl = run.queue();
    const Queue opengl = run.add_device(Api::kOpenGl).queue();
    for (int i = 0; i < rounds; ++i) {
      run.work(work + up_to(work_jitter));
      const Nanos time = acquire(run.now()) + up_to(acquire_jitter);
      if (acquire_waits_for_drawing)
        run.on(opengl).launch({.function = "glDrawArrays", .time = time - 2 * kMs});
      run.on(opencl).launch({.function = "clEnqueueAcquireGLObjects",
                             .time = waits_in_queue ? time : kUs,
                             .call_time = waits_in_queue ? kUs : time});
      run.launch({.delay = i == 0 ? first_launch_delay : 0});
      run.launch({.function = "clEnqueueReleaseGLObjects", .call_time = release}).wait();
      if (pace != 0) run.sleep(until_next(pace, run.now()));
    }
    return Rule("interop-cost").finding(run);
  }

  [[nodiscard]] std::string ends_on() const {
    const Finding found = finding();
    return found.is_null("ends_on") ? "nothing" : found.text("ends_on");
  }
};

std::function<Nanos(Nanos)> waits_for(Nanos period) {
  return [period](Nanos now) { return until_next(period, now); };
}
std::function<Nanos(Nanos)> takes(Nanos time) {
  return [time](Nanos) { return time; };
}

TEST(InteropBeat, NamesTheTickAndOffersTheFix) {
  const Finding found = SharingLoop{waits_for(kTimerTick)}.finding();
  EXPECT_EQ(found.text("ends_on"), "timer-tick");
  EXPECT_NEAR(found.real("period_s"), 0.015625, 0.00001);
  EXPECT_EQ(found.real("share_on_period"), 1);
  EXPECT_TRUE(mentions(found.advice, "tick of 15.6 ms"));
  EXPECT_TRUE(mentions(found.advice, "timeBeginPeriod(1)"));
  EXPECT_EQ(found.fix, "timer");
}

TEST(InteropBeat, NamesTheFrameAndOffersNoFix) {
  const Finding found = SharingLoop{waits_for(kDisplayFrame)}.finding();
  EXPECT_EQ(found.text("ends_on"), "display-frame");
  EXPECT_TRUE(mentions(found.advice, "frame of 16.7 ms"));
  EXPECT_TRUE(mentions(found.advice, "wglSwapIntervalEXT(0)"));
  EXPECT_EQ(found.fix, "");
}

TEST(InteropBeat, SaysSoIfBothFit) {
  const Finding found = SharingLoop{.acquire = waits_for(kTimerTick), .frame = kSecond / 64}.finding();
  EXPECT_EQ(found.text("ends_on"), "tick-or-frame");
  EXPECT_TRUE(mentions(found.advice, "cannot tell the two apart; backstall doctor"));
  EXPECT_EQ(found.fix, "");
}

TEST(InteropBeat, FindsAWaitOfAnyLengthInTheCallOrInTheQueue) {
  EXPECT_EQ((SharingLoop{.acquire = waits_for(kTimerTick), .work_jitter = 40 * kMs}.ends_on()), "timer-tick");
  EXPECT_EQ((SharingLoop{.acquire = waits_for(kTimerTick), .waits_in_queue = true}.ends_on()), "timer-tick");
  EXPECT_EQ((SharingLoop{.acquire = waits_for(kTimerTick), .pace = kDisplayFrame}.ends_on()), "timer-tick");
}

// The beginnings then vary only as much as the ends before them do.
TEST(InteropBeat, FindsItInALoopOfNothingButHandOvers) {
  const SharingLoop loop{.acquire = waits_for(kTimerTick), .rounds = 200, .work = kUs, .work_jitter = 0};
  EXPECT_EQ(loop.ends_on(), "timer-tick");
}

TEST(InteropBeat, NeedsTenHandOvers) {
  SharingLoop loop{
      .acquire = waits_for(kTimerTick), .rounds = 10, .work_jitter = 5 * kMs, .acquire_jitter = 0};
  EXPECT_EQ(loop.ends_on(), "timer-tick");
  loop.rounds = 9;
  EXPECT_EQ(loop.ends_on(), "nothing");
}

TEST(InteropBeat, AllowsThePeriodToBeOffByOnePercentButNotByTwo) {
  EXPECT_EQ(SharingLoop{waits_for(kTimerTick * 99 / 100)}.ends_on(), "timer-tick");
  EXPECT_EQ(SharingLoop{waits_for(kTimerTick * 98 / 100)}.ends_on(), "nothing");
}

TEST(InteropBeat, NeedsAKnownPeriodOfFourMilliseconds) {
  EXPECT_EQ((SharingLoop{.acquire = waits_for(kTimerTick), .tick = 0, .frame = 0}.ends_on()), "nothing");
  EXPECT_EQ((SharingLoop{.acquire = waits_for(4 * kMs), .tick = 4 * kMs, .frame = 0}.ends_on()),
            "timer-tick");
  EXPECT_EQ((SharingLoop{.acquire = waits_for(3900 * kUs), .tick = 3900 * kUs, .frame = 0}.ends_on()),
            "nothing");
}

TEST(InteropBeat, NeedsLengthsFromAnEighthOfAPeriodToThree) {
  const auto after = [](Nanos copy) {
    return [copy](Nanos now) { return copy + until_next(kTimerTick, now); };
  };
  EXPECT_EQ(SharingLoop{after(2 * kTimerTick)}.ends_on(), "timer-tick");
  EXPECT_EQ(SharingLoop{after(3 * kTimerTick)}.ends_on(), "nothing");
  EXPECT_EQ((SharingLoop{.acquire = waits_for(kTimerTick), .work = 13 * kMs}.ends_on()), "timer-tick");
  EXPECT_EQ((SharingLoop{.acquire = waits_for(kTimerTick), .work = 14 * kMs}.ends_on()), "nothing");
}

TEST(InteropBeat, NeedsMostEndsOnTheBeat) {
  SharingLoop loop{.acquire = waits_for(kTimerTick), .rounds = 480, .work_jitter = 15 * kMs};
  loop.acquire_jitter = 5 * kMs;
  EXPECT_EQ(loop.ends_on(), "timer-tick");
  loop.acquire_jitter = 13 * kMs;
  EXPECT_EQ(loop.ends_on(), "nothing");
}

TEST(InteropBeat, NeedsTheWaitToTakeHalfAsLongAsTheCostliestStep) {
  // Each wait takes about 10 ms.
  EXPECT_EQ((SharingLoop{.acquire = waits_for(kTimerTick), .work = 2 * kMs, .release = 19 * kMs}.ends_on()),
            "timer-tick");
  EXPECT_EQ((SharingLoop{.acquire = waits_for(kTimerTick), .work = 0, .release = 21 * kMs}.ends_on()),
            "nothing");
  EXPECT_EQ((SharingLoop{.acquire = waits_for(kTimerTick), .first_launch_delay = 5 * kSecond}.ends_on()),
            "timer-tick");
}

TEST(InteropBeat, KeepsTheAdviceForACopyOfSixteenMilliseconds) {
  const Finding found = SharingLoop{takes(16 * kMs)}.finding();
  EXPECT_TRUE(found.is_null("ends_on") && found.is_null("period_s") && found.is_null("share_on_period"));
  EXPECT_TRUE(found.advice.starts_with("Hand over once a frame"));
  EXPECT_EQ(found.fix, "");
}

// In all of these the copy ends at a fixed phase, or nearly so.
TEST(InteropBeat, IsNotFooledByACopyInALoopThatKeepsTheBeat) {
  const auto slows_down = [](Nanos now) { return 10 * kMs + now / 1000; };
  for (unsigned seed = 1; seed <= 4; ++seed) {
    for (const Nanos period : {kTimerTick, kDisplayFrame}) {
      for (const Nanos jitter : {Nanos{0}, 50 * kUs, kMs}) {
        for (SharingLoop loop :
             {SharingLoop{.acquire = takes(14 * kMs), .pace = period},
              SharingLoop{.acquire = takes(16 * kMs), .work_jitter = 0, .pace = period},
              SharingLoop{.acquire = slows_down, .pace = period},
              SharingLoop{.acquire = takes(period - jitter / 2 - 20 * kUs), .work = 0, .work_jitter = 0},
              SharingLoop{.acquire = takes(period - 1170 * kUs - jitter / 2)}}) {
          loop.acquire_jitter = jitter;
          loop.seed = seed;
          EXPECT_EQ(loop.ends_on(), "nothing") << seed << " " << period << " " << jitter << " " << loop.work;
        }
      }
    }
  }
}

TEST(InteropBeat, DoesNotBlameTheFrameForAWaitForDrawing) {
  EXPECT_EQ((SharingLoop{.acquire = waits_for(kDisplayFrame), .acquire_waits_for_drawing = true}.ends_on()),
            "nothing");
}

}  // namespace
}  // namespace backstall::synthetic
