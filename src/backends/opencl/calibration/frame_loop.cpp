#include "backends/opencl/calibration/frame_loop.hpp"

#include <algorithm>

#include "base/statistics.hpp"
#include "platform/clock.hpp"
#include "platform/fine_timer.hpp"

namespace backstall::opencl::calibration {
namespace {

// The frames that ran under one setting.
class TimedFrames {
 public:
  void run(const OffscreenGl& gl, const std::function<void()>& hand_over) {
    // Frames that were queued under the previous setting are still on their way at first.
    constexpr int kFramesToSettle = 2;
    constexpr int kFramesToTime = 5;
    for (int frame = -kFramesToSettle; frame < kFramesToTime; ++frame) {
      const Nanos frame_start = platform::monotonic_time();
      gl.draw();
      const Nanos start = platform::monotonic_time();
      hand_over();
      const Nanos end = platform::monotonic_time();
      gl.swap_buffers();
      if (frame < 0) continue;
      hand_overs_.push_back(static_cast<double>(end - start));
      frames_.push_back(static_cast<double>(platform::monotonic_time() - frame_start));
    }
  }

  void add_to(std::vector<HandOvers::Sample>& samples, std::uint64_t bytes) {
    if (hand_overs_.empty()) return;
    std::ranges::sort(hand_overs_);
    samples.push_back({.bytes = bytes,
                       .time = static_cast<Nanos>(median(hand_overs_)),
                       .quick_time = static_cast<Nanos>(hand_overs_[hand_overs_.size() / 4]),
                       .frame = static_cast<Nanos>(median(frames_))});
  }

 private:
  std::vector<double> hand_overs_;
  std::vector<double> frames_;
};

}  // namespace

void time_in_frame_loop(const OffscreenGl& gl, const std::function<void()>& hand_over, std::uint64_t bytes,
                        HandOvers& result) {
  constexpr int kMaxTurns = 3;
  const Nanos deadline = platform::monotonic_time() + kSecond;
  TimedFrames usual;
  TimedFrames fine_timer;
  TimedFrames interval_0;
  // The settings take turns, so that a busy moment does not fall on one alone.
  for (int turn = 0; turn < kMaxTurns && (turn < 2 || platform::monotonic_time() < deadline); ++turn) {
    gl.set_swap_interval(1);
    usual.run(gl, hand_over);
    if (const platform::FineTimer timer; timer) fine_timer.run(gl, hand_over);
    if (gl.set_swap_interval(0)) interval_0.run(gl, hand_over);
  }
  usual.add_to(result.samples, bytes);
  fine_timer.add_to(result.with_fine_timer, bytes);
  interval_0.add_to(result.with_swap_interval_0, bytes);
}

void measure_ticks(HandOvers& result) {
  result.timer_tick = platform::measure_timer_tick();
  if (const platform::FineTimer timer; timer) result.fine_timer_tick = platform::measure_timer_tick();
}

}  // namespace backstall::opencl::calibration
