#include "backends/opencl/calibration/sharing_verdict.hpp"

#include <fmt/core.h>

#include <array>
#include <vector>

#include "text/units.hpp"

namespace backstall::opencl::calibration {
namespace {

constexpr std::array kCostKeys{"nothing-much", "tick", "copy"};
constexpr std::array kCostTexts{"costs nothing much", "waits for a fixed tick, whatever the size",
                                "is a copy, which grows with size"};

std::string samples_text(const HandOvers& hand_overs) {
  std::string text;
  for (const auto& [bytes, time] : hand_overs.samples)
    text += fmt::format("{}{} for {}", text.empty() ? "" : ", ", time_text(time), bytes_text(bytes));
  return text;
}

std::vector<JsonObject> samples_json(const std::optional<HandOvers>& hand_overs) {
  return objects_of(hand_overs.value_or(HandOvers{}).samples, [](const HandOvers::Sample& sample) {
    return Fields{{"bytes", sample.bytes}, {"wall_s", to_seconds(sample.time)}};
  });
}

}  // namespace

void write_sharing(const MeasuredSharing& sharing, Screen& screen, std::size_t label_width) {
  const auto row = [&](const char* label, const std::string& text) {
    screen.line(label, label_width, Screen::Tone::kPlain).add(text);
  };
  constexpr const char* kLabel = "  GL sharing";
  if (!sharing.native) return row(kLabel, "not measured: " + sharing.problem);
  const HandOvers& native = *sharing.native;
  if (native.window_system.empty()) return row(kLabel, "not measured, as there is no OpenGL here");
  if (!native.samples.empty()) {
    row(kLabel, fmt::format("a hand-over under {} {}", native.window_system,
                            kCostTexts.at(static_cast<std::size_t>(native.cost()))));
    return row("", samples_text(native));
  }
  const std::string refused = "refused under " + native.window_system + "; the fix sharing ";
  if (!sharing.provided) return row(kLabel, refused + "was not measured: " + sharing.problem);
  if (!sharing.fix_provides()) return row(kLabel, refused + "cannot provide it either");
  row(kLabel, refused + "provides it, copying what commands use:");
  row("", samples_text(*sharing.provided));
}

JsonObject sharing_json(const MeasuredSharing& sharing) {
  const HandOvers native = sharing.native.value_or(HandOvers{});
  const bool shares = !native.samples.empty();
  JsonObject json(
      {{"window_system", text_or_null(native.window_system)},
       {"native", native.window_system.empty() ? Value() : Value(shares)},
       {"cost", text_or_null(shares ? kCostKeys.at(static_cast<std::size_t>(native.cost())) : "")},
       {"fix_provides", sharing.provided ? Value(sharing.fix_provides()) : Value()},
       {"problem", text_or_null(sharing.problem)}});
  json.set_objects("hand_overs", samples_json(sharing.native));
  json.set_objects("provided_hand_overs", samples_json(sharing.provided));
  return json;
}

}  // namespace backstall::opencl::calibration
