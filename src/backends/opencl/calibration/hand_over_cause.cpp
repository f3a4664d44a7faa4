#include "backends/opencl/calibration/hand_over_cause.hpp"

namespace backstall::opencl::calibration {
namespace {

using Samples = std::vector<HandOvers::Sample>;

constexpr Nanos kMinCost = kMillisecond;
// A copy has a small fixed part of its own, which is no second cause.
constexpr Nanos kMinDelayBesideCopy = 4 * kMillisecond;

// A change must halve the time of the smallest hand-over, in which a copy counts least. To rule out noise,
// its typical time must also beat the quick hand-overs without it, and do so again at the next size.
bool change_cures(const Samples& usual, const Samples& changed) {
  if (usual.size() < 2 || changed.size() < 2) return false;
  const auto clearly_gains = [&](std::size_t size) {
    return changed[size].time <= usual[size].quick_time - kMinCost;
  };
  const bool halves =
      changed[0].time <= usual[0].time / 2 || changed[0].quick_time <= usual[0].quick_time / 2;
  return halves && clearly_gains(0) && clearly_gains(1);
}

// Other programs only ever add time, so this goes by the quick hand-overs.
bool grows(const Samples& samples) {
  return samples.back().quick_time >= kMinCost && samples.back().quick_time / 2 >= samples.front().quick_time;
}

// What would be left of the smallest hand-over with no bytes to copy.
double time_without_copy(const Samples& samples) {
  const auto real = [](auto value) { return static_cast<double>(value); };
  const HandOvers::Sample& small = samples.front();
  const HandOvers::Sample& large = samples.back();
  const double time_per_byte =
      real(large.quick_time - small.quick_time) / (real(large.bytes) - real(small.bytes));
  return real(small.quick_time) - time_per_byte * real(small.bytes);
}

}  // namespace

HandOverCause cause_of(const HandOvers& hand_overs) {
  const Samples& usual = hand_overs.samples;
  const bool frame = change_cures(usual, hand_overs.with_swap_interval_0);
  if (change_cures(usual, hand_overs.with_fine_timer))
    return {frame ? HandOverCause::kTickAndFrame : HandOverCause::kTimerTick,
            grows(hand_overs.with_fine_timer)};
  if (frame) return {HandOverCause::kDisplayFrame, grows(hand_overs.with_swap_interval_0)};
  if (grows(usual))
    return {
        time_without_copy(usual) < kMinDelayBesideCopy ? HandOverCause::kCopy : HandOverCause::kFixedDelay,
        true};
  return {usual.back().quick_time < kMinCost ? HandOverCause::kNone : HandOverCause::kFixedDelay};
}

}  // namespace backstall::opencl::calibration
