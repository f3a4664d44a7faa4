// Times a hand-over where a program makes it: in a loop that draws, hands over and swaps.

#pragma once

#include <cstdint>
#include <functional>

#include "backends/opencl/calibration/hand_overs.hpp"
#include "backends/opencl/calibration/offscreen_gl.hpp"

namespace backstall::opencl::calibration {

// Adds a sample to each of the result's series: as things are, with a fine timer, and with swap interval 0. A
// change that the system refuses gets none. `gl` must have a window.
void time_in_frame_loop(const OffscreenGl& gl, const std::function<void()>& hand_over, std::uint64_t bytes,
                        HandOvers& result);

// Sets the result's two ticks. A driver may have asked for a fine timer itself, so call it after the loops.
void measure_ticks(HandOvers& result);

}  // namespace backstall::opencl::calibration
