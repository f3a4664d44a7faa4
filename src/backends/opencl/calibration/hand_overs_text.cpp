// Writes and parses the times of hand-overs. It is apart from the experiment, so that it can be fuzzed.

#include <sstream>

#include "backends/opencl/calibration/hand_overs.hpp"

namespace backstall::opencl::calibration {
namespace {

constexpr std::string_view kHandOversLabel = "hand-overs:";

}  // namespace

std::string to_text(const HandOvers& hand_overs) {
  std::string text = std::string(kHandOversLabel) + hand_overs.window_system;
  for (const auto& [bytes, time] : hand_overs.samples)
    text += " " + std::to_string(bytes) + " " + std::to_string(time);
  return text + "\n";
}

// The text may also hold what the driver printed.
std::optional<HandOvers> parse_hand_overs(const std::string& text) {
  const std::size_t start = text.rfind(kHandOversLabel);
  if (start == std::string::npos) return std::nullopt;
  std::istringstream words(text.substr(start, text.find('\n', start) - start));
  HandOvers result;
  words >> result.window_system;
  result.window_system.erase(0, kHandOversLabel.size());
  for (HandOvers::Sample sample{}; words >> sample.bytes >> sample.time;) result.samples.push_back(sample);
  return result;
}

}  // namespace backstall::opencl::calibration
