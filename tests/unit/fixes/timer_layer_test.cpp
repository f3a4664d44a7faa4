// Tests the fix `timer`, with a simulated clock and a driver whose hand-overs take what the test says.

#include "backends/opencl/fixes/timer/timer_layer.hpp"

#include <thread>

#include "fixture.hpp"

namespace backstall::opencl::fixes {
namespace {

class TimerFix : public FixTest {
 protected:
  static constexpr Nanos kTick = 15'625 * kMicrosecond;

  // Adds the delay to one function of the fake driver.
  class SlowDriver : public api::Layer {
   public:
    SlowDriver(api::Table& top, TimerFix& test) : Layer(top), test_(test) { api::intercept(top, *this); }
    static constexpr bool intercepts(Function function) { return TimerLayer::intercepts(function); }
    template <Function F, class Result, class... Arguments>
    Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
      if (F == test_.slow_function) test_.now += test_.held > 0 ? test_.fine_delay : test_.coarse_delay;
      return F == Function::clEnqueueReleaseGLObjects ? CL_SUCCESS : real(arguments...);
    }

   private:
    TimerFix& test_;
  };

  void start_timer(Nanos term = 1000 * kSecond) {
    const auto request = [this]() -> std::shared_ptr<void> {
      ++requests;
      if (refuses) return nullptr;
      EXPECT_EQ(++held, 1);
      return {this, [this](void*) { --held; }};
    };
    stack.push<SlowDriver>(*this);
    layer = &stack.push<TimerLayer>(tracker,
                                    FixOptions{forced, [this]() -> runtime::FixStatus& { return status; }},
                                    TimerLayer::System{request, [this] { return now.load(); }, term});
    start();
  }

  void TearDown() override {
    layer->stop_thread();
    EXPECT_EQ(held, 0);
    FixTest::TearDown();
  }

  // Returns how many of them had the fine timer.
  int hand_over(int times) {
    int fine = 0;
    for (int i = 0; i < times; ++i) {
      EXPECT_EQ(cl.clEnqueueAcquireGLObjects(queue.get(), 0, nullptr, 0, nullptr, nullptr), CL_SUCCESS);
      fine += held;
      cl.clEnqueueReleaseGLObjects(queue.get(), 0, nullptr, 0, nullptr, nullptr);
      cl.clFinish(queue.get());
      now += held > 0 ? fine_pause : coarse_pause;
    }
    return fine;
  }

  Function slow_function = Function::clEnqueueAcquireGLObjects;
  Nanos coarse_delay = kTick;
  Nanos fine_delay = kMillisecond;
  Nanos coarse_pause = 0;
  Nanos fine_pause = 0;
  bool refuses = false;
  std::atomic<Nanos> now{0};
  std::atomic<int> held{0};
  std::atomic<int> requests{0};
  TimerLayer* layer = nullptr;
};

TEST_F(TimerFix, KeepsATimerThatShortensAnyStepOfTheHandOver) {
  start_timer();
  hand_over(40);
  for (const Function function :
       {Function::clEnqueueAcquireGLObjects, Function::clEnqueueReleaseGLObjects, Function::clFinish}) {
    slow_function = function;
    EXPECT_EQ(hand_over(100), 100);
  }
  EXPECT_GE(status.acted, 300U);
}

TEST_F(TimerFix, NeverAsksWhileHandOversAreQuick) {
  coarse_delay = 2900 * kMicrosecond;
  start_timer();
  hand_over(1000);
  EXPECT_EQ(requests, 0);
  EXPECT_EQ(skip_reason(), "hand-overs are quick");
}

TEST_F(TimerFix, DropsATimerThatGainsLittleAndProbesEverMoreRarely) {
  fine_delay = kTick * 8 / 10;
  start_timer();
  const int at_first = hand_over(2000);
  EXPECT_GT(at_first, 0);
  EXPECT_LT(at_first, 60);
  EXPECT_LT(hand_over(2000), at_first / 2);
  EXPECT_EQ(skip_reason(), "a finer timer was not seen to shorten hand-overs");
}

TEST_F(TimerFix, TakesAShorterSleepOfTheProgramForNoGain) {
  fine_delay = coarse_delay;
  coarse_pause = 31 * kMillisecond;
  start_timer();
  EXPECT_LT(hand_over(1000), 50);
}

TEST_F(TimerFix, FollowsADriverThatChangesItsWays) {
  start_timer();
  hand_over(100);
  fine_delay = kTick;
  hand_over(100);
  EXPECT_LT(hand_over(100), 10);
  fine_delay = kMillisecond;
  hand_over(2000);
  EXPECT_GT(hand_over(100), 90);
}

TEST_F(TimerFix, NoticesThatTheTimerIsNoLongerNeeded) {
  start_timer();
  hand_over(100);
  coarse_delay = fine_delay;
  hand_over(20'000);
  EXPECT_EQ(hand_over(100), 0);
}

TEST_F(TimerFix, GivesTheTimerBackWhenHandOversStop) {
  forced = true;
  start_timer(20 * kMillisecond);
  for (int round = 1; round <= 2; ++round) {
    while (requests < round) hand_over(1);
    while (held > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

TEST_F(TimerFix, StartsAgainAfterItsThreadWasStopped) {
  forced = true;
  start_timer();
  EXPECT_EQ(hand_over(2), 2);
  layer->stop_thread();
  EXPECT_EQ(held, 0);
  EXPECT_EQ(hand_over(2), 2);
}

TEST_F(TimerFix, AsksOnlyOnceIfTheSystemRefuses) {
  refuses = forced = true;
  start_timer();
  hand_over(10);
  EXPECT_EQ(requests, 1);
  EXPECT_EQ(status.acted, 0U);
  EXPECT_EQ(skip_reason(), "the system refused a finer timer");
}

TEST(TimerLease, StaysBalancedAmongThreads) {
  std::atomic<int> held{0};
  TimerLease lease(
      [&]() -> std::shared_ptr<void> {
        EXPECT_EQ(++held, 1);
        return {&held, [&](void*) { --held; }};
      },
      1000 * kSecond);
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 2000; ++i) {
        lease.renew();
        lease.end();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(held, 0);
}

}  // namespace
}  // namespace backstall::opencl::fixes
