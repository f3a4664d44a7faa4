#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/opencl/api/table.hpp"
#include "platform/clock.hpp"

namespace backstall::cli {

// Acquire, release and finish on two RGBA32F textures, at several sizes.
struct HandOvers {
  struct Sample {
    std::uint64_t bytes;
    Nanos time;
  };
  enum class Cost { kNothingMuch, kTick, kCopy };

  // There must be samples.
  [[nodiscard]] Cost cost() const;

  std::string window_system;    // Empty where there is no GL.
  std::vector<Sample> samples;  // From small to large; none if sharing is refused.
};

// Put before a device's key, these make `measure` time hand-overs, the second with a write to each texture.
inline constexpr const char* kIdleHandOvers = "idle-hand-overs:";
inline constexpr const char* kUsedHandOvers = "used-hand-overs:";

HandOvers time_hand_overs(const opencl::api::Table& cl, cl_device_id device, bool writes);

std::string to_text(const HandOvers& hand_overs);
std::optional<HandOvers> parse_hand_overs(const std::string& text);

}  // namespace backstall::cli
