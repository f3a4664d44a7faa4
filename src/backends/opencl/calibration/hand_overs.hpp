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
    Nanos time;
  };
  enum class Cost { kNegligible, kFixedDelay, kCopy };

  // There must be samples.
  [[nodiscard]] Cost cost() const;

  std::string window_system;    // Empty where there is no GL.
  std::vector<Sample> samples;  // From small to large; none if sharing is refused.
};

// With `writes`, OpenCL writes one texel of each texture in every hand-over.
HandOvers time_hand_overs(const api::Table& cl, cl_device_id device, bool writes);

// How the process that timed the hand-overs reports them to `doctor`.
std::string to_text(const HandOvers& hand_overs);
std::optional<HandOvers> parse_hand_overs(const std::string& text);

}  // namespace backstall::opencl::calibration
