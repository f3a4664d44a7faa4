#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "platform/clock.hpp"
#include "trace/format/spool.hpp"

namespace backstall {

enum class Fix : std::uint8_t { kWaits, kTransfers, kReleases, kPool, kSharing };

struct FixInfo {
  Fix fix;
  std::string_view name;
  bool on_by_default;
};

inline constexpr std::array kFixes{
    FixInfo{Fix::kWaits, "waits", true},       FixInfo{Fix::kTransfers, "transfers", true},
    FixInfo{Fix::kReleases, "releases", true}, FixInfo{Fix::kPool, "pool", false},
    FixInfo{Fix::kSharing, "sharing", false},
};

enum class FixMode : char { kOff = '-', kWhereItHelps = 'm', kForced = 'f' };

inline constexpr const char* kSpoolVariable = "BACKSTALL_SPOOL";
// For LD_PRELOAD: a name of the OpenCL stand-in that no folder of the program's own can hold.
inline constexpr const char* kPreloadName = "libbackstall-opencl.so";

// What the launcher tells the injected part, through the environment.
struct Settings {
  trace::SpoolAddress spool;  // With no folder, nothing is recorded.
  platform::RunClock clock;
  Nanos duration = 0;  // 0: record to the end.
  std::string fix_modes = std::string(kFixes.size(), static_cast<char>(FixMode::kOff));
  std::string layers;  // OPENCL_LAYERS as it was given to the program.
  std::string user_layers;
  bool channels = false;  // Count the items and blocked time of FPGA channels.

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

  // `sharing` needs OpenGL's stand-ins only to keep EGL's error as it was.
  [[nodiscard]] bool concerns_gl() const {
    return records() || enabled(Fix::kWaits) || enabled(Fix::kSharing);
  }

  // Such as "recording, with the fixes waits, pool (forced)".
  [[nodiscard]] std::string summary() const;
  [[nodiscard]] std::map<std::string, std::string> to_environment() const;
  static Settings from_environment();
};

// Whether a library is one of Backstall's, of this installation or another.
bool is_in_backstalls_folder(std::string_view path);

// Read once, and never destroyed: programs call OpenCL from their exit handlers.
const Settings& settings();

}  // namespace backstall
