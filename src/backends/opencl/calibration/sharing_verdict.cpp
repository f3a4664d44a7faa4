#include "backends/opencl/calibration/sharing_verdict.hpp"

#include <fmt/core.h>

#include <array>
#include <vector>

#include "backends/opencl/calibration/hand_over_cause.hpp"
#include "backends/opencl/calibration/unknowns.hpp"
#include "text/units.hpp"

namespace backstall::opencl::calibration {
namespace {

constexpr std::array kCostKeys{"nothing-much", "tick", "copy"};
constexpr std::array kCostTexts{"costs nothing much", "waits for a fixed tick, whatever the size",
                                "is a copy, which grows with size"};

// In the order of HandOverCause::Kind.
constexpr std::array kCauseKeys{"none",          "copy",           "timer-tick",
                                "display-frame", "tick-and-frame", "fixed-delay"};
constexpr std::array kCauseTexts{"costs nothing much",
                                 "is a copy, which grows with size",
                                 "sits on the timer's tick",
                                 "sits on the display's frame",
                                 "depends on both the timer's tick and the display's frame",
                                 "has a fixed delay, whose cause is unknown"};
constexpr const char* kThreadedOptimisation =
    "With an NVIDIA GPU, turn Threaded optimization off in the NVIDIA Control Panel, under Manage 3D "
    "settings, "
    "and run backstall doctor again.";

using Series = std::vector<HandOvers::Sample>;

std::string samples_text(const Series& samples) {
  std::string text;
  for (const HandOvers::Sample& sample : samples) {
    text += fmt::format("{}{} for {}", text.empty() ? "" : ", ", time_text(sample.time),
                        bytes_text(sample.bytes));
  }
  return text;
}

std::string frames_text(const Series& samples) {
  if (samples.empty()) return "not measured, as the change was refused";
  return fmt::format("{}; frames from {}", samples_text(samples), time_text(samples.front().frame));
}

std::vector<JsonObject> samples_json(const Series& samples) {
  return objects_of(samples, [](const HandOvers::Sample& sample) {
    return Fields{{"bytes", sample.bytes},
                  {"wall_s", to_seconds(sample.time)},
                  {"frame_s", time_or_null(sample.frame)}};
  });
}

bool was_timed_in_window(const HandOvers& hand_overs) {
  return !hand_overs.samples.empty() && hand_overs.samples.front().frame > 0;
}

std::string cure_text(const HandOvers& hand_overs, const HandOverCause& cause) {
  constexpr const char* kFixAppliesIt = " backstall fix applies it, as the fix timer.";
  switch (cause.kind) {
    case HandOverCause::kNone: return "None is needed.";
    case HandOverCause::kCopy: return "Hand over fewer and smaller objects.";
    case HandOverCause::kTimerTick: return std::string("A timer period of 1 ms cures it.") + kFixAppliesIt;
    case HandOverCause::kDisplayFrame:
      return "Swap interval 0 cures it: call wglSwapIntervalEXT(0), or turn vertical sync off in the "
             "driver's settings.";
    case HandOverCause::kTickAndFrame:
      return std::string("Swap interval 0 cures it, and so does a timer period of 1 ms.") + kFixAppliesIt;
    case HandOverCause::kFixedDelay: break;
  }
  const bool tried_both = !hand_overs.with_fine_timer.empty() && !hand_overs.with_swap_interval_0.empty();
  return std::string(tried_both ? "Neither a timer period of 1 ms nor swap interval 0 cures it. "
                                : "No change that could be tried cures it. ") +
         kThreadedOptimisation;
}

// For hand-overs that were timed in a window.
void write_changes(const HandOvers& hand_overs, Screen& screen, std::size_t label_width) {
  const auto row = [&](const char* label, const std::string& text) {
    screen.line(label, label_width, Screen::Tone::kPlain).add(text);
  };
  const HandOverCause cause = cause_of(hand_overs);
  const bool also_copies = cause.grows_with_size && cause.kind != HandOverCause::kCopy;
  row("  GL sharing",
      fmt::format("a hand-over under {} {}{}", hand_overs.window_system, kCauseTexts.at(cause.kind),
                  also_copies ? "; it also grows with size, as a copy does" : ""));
  row("   As it is", frames_text(hand_overs.samples));
  row("   1 ms timer", frames_text(hand_overs.with_fine_timer));
  row("   Interval 0", frames_text(hand_overs.with_swap_interval_0));
  row("   Tick", fmt::format("{} as it is, {} with the 1 ms timer", time_or_unknown(hand_overs.timer_tick),
                             time_or_unknown(hand_overs.fine_timer_tick)));
  row("   Cure", cure_text(hand_overs, cause));
}

void add_changes(const HandOvers& hand_overs, JsonObject& json) {
  const std::optional cause = hand_overs.samples.empty() ? std::nullopt : std::optional(cause_of(hand_overs));
  const bool needs_more = was_timed_in_window(hand_overs) && cause->kind == HandOverCause::kFixedDelay;
  json.set("renderer", text_or_null(hand_overs.renderer))
      .set("cause", text_or_null(cause ? kCauseKeys.at(cause->kind) : ""))
      .set("grows_with_size", cause ? Value(cause->grows_with_size) : Value())
      .set("next_to_try", text_or_null(needs_more ? "threaded-optimization" : ""))
      .set("timer_tick_s", time_or_null(hand_overs.timer_tick));
  const auto change = [&](const Series& samples, bool (HandOverCause::*cures)() const) {
    JsonObject object(Fields{{"cures", cause && !samples.empty() ? Value(((*cause).*cures)()) : Value()}});
    object.set_objects("hand_overs", samples_json(samples));
    return object;
  };
  json.set_object("timer_period_1ms", change(hand_overs.with_fine_timer, &HandOverCause::timer_period_cures)
                                          .set("timer_tick_s", time_or_null(hand_overs.fine_timer_tick)));
  json.set_object("swap_interval_0",
                  change(hand_overs.with_swap_interval_0, &HandOverCause::swap_interval_cures));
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
  if (!native.renderer.empty()) row("  OpenGL", native.renderer);
  if (was_timed_in_window(native)) return write_changes(native, screen, label_width);
  if (!native.samples.empty()) {
    row(kLabel, fmt::format("a hand-over under {} {}", native.window_system,
                            kCostTexts.at(static_cast<std::size_t>(native.cost()))));
    return row("", samples_text(native.samples));
  }
  const std::string refused = "refused under " + native.window_system + "; the fix sharing ";
  if (!sharing.provided) return row(kLabel, refused + "was not measured: " + sharing.problem);
  if (!sharing.fix_provides()) return row(kLabel, refused + "cannot provide it either");
  row(kLabel, refused + "provides it, copying what commands use:");
  row("", samples_text(sharing.provided->samples));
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
  json.set_objects("hand_overs", samples_json(native.samples));
  json.set_objects("provided_hand_overs", samples_json(sharing.provided.value_or(HandOvers{}).samples));
  add_changes(native, json);
  return json;
}

}  // namespace backstall::opencl::calibration
