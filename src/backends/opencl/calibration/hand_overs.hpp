// Times hand-overs. A hand-over passes two RGBA32F textures from OpenGL to OpenCL and back: it acquires them,
// releases them and finishes the queue.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backends/opencl/api/table.hpp"
#include "base/time.hpp"

namespace backstall::opencl::calibration {

// The time of a hand-over at several sizes.
struct HandOvers {
  struct Sample {
    std::uint64_t bytes;
    Nanos time;        // The median.
    Nanos quick_time;  // The lower quartile where a window is used, and otherwise the median.
    Nanos frame = 0;   // A whole turn of the loop that draws, hands over and swaps; 0 without a window.
  };
  enum class Cost { kNegligible, kFixedDelay, kCopy };

  // There must be samples.
  [[nodiscard]] Cost cost() const;

  std::string window_system;    // Empty where there is no GL.
  std::vector<Sample> samples;  // From small to large; none if sharing is refused.
  // The rest needs a window. A series is empty if its change could not be made, and a tick is 0 if unknown.
  std::vector<Sample> with_fine_timer;
  std::vector<Sample> with_swap_interval_0;
  std::string renderer;
  Nanos timer_tick = 0;
  Nanos fine_timer_tick = 0;
};

// With `writes`, OpenCL writes one texel of each texture in every hand-over.
HandOvers time_hand_overs(const api::Table& cl, cl_device_id device, bool writes);

// How the process that timed the hand-overs reports them to `doctor`.
std::string to_text(const HandOvers& hand_overs);
std::optional<HandOvers> parse_hand_overs(const std::string& text);

}  // namespace backstall::opencl::calibration
