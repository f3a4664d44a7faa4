// Tests how the times of CUDA's events become the times of commands, with made-up times.

#include <gtest/gtest.h>

#include "backends/cuda/recording/device_clock.hpp"

namespace backstall::cuda::recording {
namespace {

// A launch whose start event is recorded at `time`.
HostTimes launch_at(Nanos time, Nanos call = 4 * kMicrosecond) {
  return {time - kMicrosecond, time, time + call, time + call, time + call + kMicrosecond};
}

TEST(CudaClock, AnEventInAnIdleStreamCorrectsAFirstOneThatWasQueued) {
  DeviceClock clock;
  EXPECT_EQ(clock.time_of_start(launch_at(kSecond), 0), kSecond);
  EXPECT_EQ(clock.time_of_start(launch_at(1010 * kMillisecond), 7 * kMillisecond), 1010 * kMillisecond);
  EXPECT_EQ(clock.time_of_start(launch_at(1011 * kMillisecond), 20 * kMillisecond), 1023 * kMillisecond);
}

TEST(CudaClock, FollowsADeviceClockThatIsFastOrSlow) {
  for (const Nanos drift : {-30 * kMicrosecond, 30 * kMicrosecond}) {
    DeviceClock clock;
    clock.time_of_start(launch_at(kSecond), 0);
    for (Nanos time = 2 * kSecond; time < 100 * kSecond; time += kSecond) {
      ASSERT_EQ(clock.time_of_start(launch_at(time), kSecond + drift), time);
      clock.move_base(kSecond + drift);
    }
  }
}

TEST(CudaClock, AThreadThatLostItsCoreInTheRecordDoesNotMoveTheClock) {
  DeviceClock clock;
  clock.time_of_start(launch_at(kSecond), 0);
  HostTimes late = launch_at(1006 * kMillisecond);
  late.start_recording = 1001 * kMillisecond;
  EXPECT_LE(clock.time_of_start(late, kMillisecond), 1001 * kMillisecond + 2 * kMicrosecond);
}

TEST(CudaClock, AKernelIsAsLongWhetherOrNotTheDeviceHadToWaitForIt) {
  constexpr Nanos kKernel = 10 * kMicrosecond;
  constexpr Nanos kLoading = 30 * kMillisecond;
  const HostTimes host = launch_at(kSecond, kLoading);
  const auto idle =
      DeviceClock::between_events(host, kSecond, kLoading + kKernel + DeviceClock::kAfterCommand);
  const auto queued = DeviceClock::between_events(
      host, 2 * kSecond, DeviceClock::kBeforeCommand + kKernel + DeviceClock::kAfterCommand);
  EXPECT_EQ(idle->start, host.returned);
  EXPECT_EQ(idle->end - idle->start, kKernel);
  EXPECT_EQ(queued->end - queued->start, kKernel);
}

TEST(CudaClock, EventsThatAreCloserThanTheCallWasLongTellNothing) {
  EXPECT_FALSE(DeviceClock::between_events(launch_at(kSecond, 4 * kMillisecond), kSecond, 3 * kMillisecond));
}

TEST(CudaClock, ALateEndEventTellsNothingUnlessTheKernelOutlastedIt) {
  HostTimes host = launch_at(kSecond);
  host.end_recorded += kMillisecond;
  EXPECT_FALSE(DeviceClock::between_events(host, kSecond, host.end_recorded - kSecond));
  EXPECT_TRUE(DeviceClock::between_events(host, kSecond, 5 * kMillisecond));
}

}  // namespace
}  // namespace backstall::cuda::recording
