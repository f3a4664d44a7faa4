#include "settings/settings.hpp"

#include <charconv>

#include "platform/environment.hpp"

namespace backstall {
namespace {

constexpr const char* kHeldSpool = "BACKSTALL_HELD_SPOOL";
constexpr const char* kClockOrigin = "BACKSTALL_CLOCK_ORIGIN";
constexpr const char* kClockRate = "BACKSTALL_CLOCK_RATE";
constexpr const char* kDuration = "BACKSTALL_DURATION";
constexpr const char* kFixModes = "BACKSTALL_FIXES";
constexpr const char* kChannels = "BACKSTALL_CHANNELS";

std::int64_t number_in(const std::string& text) {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

std::string Settings::variable(std::string_view name) const {
  const auto found = variables.find(name);
  return found != variables.end() ? found->second : std::string();
}

std::string Settings::summary() const {
  std::string fixes;
  for (const FixInfo& fix : kFixes) {
    if (enabled(fix.fix))
      fixes.append(fixes.empty() ? "" : ", ").append(fix.name).append(forced(fix.fix) ? " (forced)" : "");
  }
  return (records() ? "recording, with " : "not recording, with ") +
         (fixes.empty() ? "no fixes" : "the fixes " + fixes);
}

std::map<std::string, std::string> Settings::to_environment() const {
  return {{kSpoolVariable, spool.folder},
          {kHeldSpool, spool.held_file},
          {kClockOrigin, std::to_string(clock.origin)},
          {kClockRate, std::to_string(clock.nanos_per_tick)},
          {kDuration, std::to_string(duration)},
          {kFixModes, fix_modes},
          {kChannels, channels ? "1" : "0"}};
}

Settings Settings::from_environment() {
  Settings found;
  found.variables.merge(platform::environment_variables_starting_with("BACKSTALL_"));
  found.spool = {found.variable(kSpoolVariable), found.variable(kHeldSpool)};
  found.clock = {number_in(found.variable(kClockOrigin)), number_in(found.variable(kClockRate))};
  found.duration = number_in(found.variable(kDuration));
  found.channels = number_in(found.variable(kChannels)) != 0;
  found.fix_modes = found.variable(kFixModes);
  found.fix_modes.resize(kFixes.size(), static_cast<char>(FixMode::kOff));
  return found;
}

const Settings& settings() {
  static const Settings* const kSettings = new Settings(Settings::from_environment());
  return *kSettings;
}

}  // namespace backstall
