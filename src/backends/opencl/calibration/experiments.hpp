// Runs an experiment by its name. A driver may hang or crash, so each experiment gets a process of its own,
// whose command line holds the name and whose output is the result.

#pragma once

#include <string>

namespace backstall::opencl::calibration {

// A device's key alone names its calibration. With one of these before it, it names the timing of hand-overs,
// the second with a write to each texture.
inline constexpr const char* kIdleHandOvers = "idle-hand-overs:";
inline constexpr const char* kUsedHandOvers = "used-hand-overs:";

// Returns the text for parse_calibration or parse_hand_overs. Throws std::runtime_error, saying why, if there
// is no such device or the experiment fails.
std::string run_experiment(const std::string& name);

}  // namespace backstall::opencl::calibration
