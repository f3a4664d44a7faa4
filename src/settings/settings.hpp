// What the launcher tells the injected library through the environment: what to record, and which fixes to
// use.

#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "platform/clock.hpp"
#include "trace/format/spool.hpp"

namespace backstall {

enum class Fix : std::uint8_t { kWaits, kTransfers, kReleases, kPool, kSharing, kTimer };

struct FixInfo {
  Fix fix;
  std::string_view name;
  bool on_by_default;
};

inline constexpr std::array kFixes{
    FixInfo{Fix::kWaits, "waits", true},       FixInfo{Fix::kTransfers, "transfers", true},
    FixInfo{Fix::kReleases, "releases", true}, FixInfo{Fix::kPool, "pool", false},
    FixInfo{Fix::kSharing, "sharing", false},  FixInfo{Fix::kTimer, "timer", true},
};

enum class FixMode : char { kOff = '-', kWhereItHelps = 'm', kForced = 'f' };

inline constexpr const char* kSpoolVariable = "BACKSTALL_SPOOL";

struct Settings {
  trace::SpoolAddress spool;  // With no folder, nothing is recorded.
  platform::RunClock clock;
  Nanos duration = 0;  // 0: record to the end.
  std::string fix_modes = std::string(kFixes.size(), static_cast<char>(FixMode::kOff));
  bool channels = false;  // Count the items and blocked time of FPGA channels.
  // All BACKSTALL_* variables as they were read, among them those that only a backend knows.
  std::map<std::string, std::string, std::less<>> variables;

  [[nodiscard]] bool records() const { return !spool.folder.empty(); }
  [[nodiscard]] FixMode mode(Fix fix) const {
    return static_cast<FixMode>(fix_modes[static_cast<std::size_t>(fix)]);
  }
  void set_mode(Fix fix, FixMode mode) { fix_modes[static_cast<std::size_t>(fix)] = static_cast<char>(mode); }
  [[nodiscard]] bool enabled(Fix fix) const { return mode(fix) != FixMode::kOff; }
  [[nodiscard]] bool forced(Fix fix) const { return mode(fix) == FixMode::kForced; }
  [[nodiscard]] bool any_fix() const {
    return fix_modes.find_first_not_of(static_cast<char>(FixMode::kOff)) != std::string::npos;
  }

  // One of `variables`; empty if it was not set.
  [[nodiscard]] std::string variable(std::string_view name) const;

  // Such as "recording, with the fixes waits, pool (forced)".
  [[nodiscard]] std::string summary() const;
  [[nodiscard]] std::map<std::string, std::string> to_environment() const;
  static Settings from_environment();
};

// This process's settings. They are read once, as the program may change its environment, and are never
// destroyed, as programs call GPU APIs from their exit handlers.
const Settings& settings();

}  // namespace backstall
