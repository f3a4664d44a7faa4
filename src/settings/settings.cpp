#include "settings/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace backstall {
namespace {

constexpr const char* kHeldSpool = "BACKSTALL_HELD_SPOOL";
constexpr const char* kClockOrigin = "BACKSTALL_CLOCK_ORIGIN";
constexpr const char* kClockRate = "BACKSTALL_CLOCK_RATE";
constexpr const char* kDuration = "BACKSTALL_DURATION";
constexpr const char* kFixModes = "BACKSTALL_FIXES";
constexpr const char* kLayers = "BACKSTALL_LAYERS";
constexpr const char* kUserLayers = "BACKSTALL_USER_LAYERS";
constexpr const char* kChannels = "BACKSTALL_CHANNELS";

std::string text_of(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

std::int64_t number_of(const char* variable) {
  const std::string text = text_of(variable);
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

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
          {kLayers, layers},
          {kUserLayers, user_layers},
          {kChannels, channels ? "1" : "0"}};
}

Settings Settings::from_environment() {
  Settings found{{text_of(kSpoolVariable), text_of(kHeldSpool)},
                 {number_of(kClockOrigin), number_of(kClockRate)},
                 number_of(kDuration),
                 text_of(kFixModes),
                 text_of(kLayers),
                 text_of(kUserLayers),
                 number_of(kChannels) != 0};
  found.fix_modes.resize(kFixes.size(), static_cast<char>(FixMode::kOff));
  return found;
}

bool is_in_backstalls_folder(std::string_view path) {
  constexpr std::string_view kFolder = "/lib/backstall/";
  const std::size_t found = path.rfind(kFolder);
  return found != std::string_view::npos && std::ranges::count(path.substr(found + kFolder.size()), '/') <= 1;
}

const Settings& settings() {
  static const Settings* const kSettings = new Settings(Settings::from_environment());
  return *kSettings;
}

}  // namespace backstall
