// Writes and parses the times of hand-overs. It is apart from the experiment, so that it can be fuzzed.

#include <array>
#include <sstream>
#include <utility>

#include "backends/opencl/calibration/hand_overs.hpp"

namespace backstall::opencl::calibration {
namespace {

// The label is followed by one line each for the window system, the renderer, the ticks and these series.
constexpr std::string_view kHandOversLabel = "hand-overs:";
constexpr std::array kSeries{&HandOvers::samples, &HandOvers::with_fine_timer,
                             &HandOvers::with_swap_interval_0};

std::string next_line(std::istream& lines) {
  std::string line;
  std::getline(lines, line);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace

std::string to_text(const HandOvers& hand_overs) {
  std::ostringstream text;
  text << kHandOversLabel << hand_overs.window_system << '\n' << hand_overs.renderer << '\n';
  text << hand_overs.timer_tick << ' ' << hand_overs.fine_timer_tick << '\n';
  for (const auto series : kSeries) {
    for (const auto& [bytes, time, quick_time, frame] : hand_overs.*series)
      text << bytes << ' ' << time << ' ' << quick_time << ' ' << frame << ' ';
    text << '\n';
  }
  return text.str();
}

// The text may also hold what the driver printed.
std::optional<HandOvers> parse_hand_overs(const std::string& text) {
  const std::size_t start = text.rfind(kHandOversLabel);
  if (start == std::string::npos) return std::nullopt;
  std::istringstream lines(text.substr(start + kHandOversLabel.size()));
  HandOvers result;
  result.window_system = next_line(lines);
  result.renderer = next_line(lines);
  std::istringstream(next_line(lines)) >> result.timer_tick >> result.fine_timer_tick;
  for (const auto series : kSeries) {
    std::istringstream words(next_line(lines));
    for (HandOvers::Sample sample{};
         words >> sample.bytes >> sample.time >> sample.quick_time >> sample.frame;)
      (result.*series).push_back(sample);
  }
  return result;
}

}  // namespace backstall::opencl::calibration
