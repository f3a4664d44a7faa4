// What the launcher must know of each system to judge the program's processes from outside.

#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "platform/process.hpp"

namespace backstall::cli {

// Why a process cannot be recorded.
enum class Obstacle { k32Bit, kStatic, kClearedEnvironment, kOtherBackstall };

// Whether a process that starts one with an obstacle leaves a note in the spool. The launcher then need not
// search for those, and looks at the processes only to explain an empty recording.
bool processes_report_obstacles();
// These two leave out the obstacles that are reported in that way.
std::optional<Obstacle> obstacle_in_file(const std::filesystem::path& path);
std::optional<Obstacle> obstacle_in(platform::ProcessId process, const std::string& spool);

// For a process that has recorded.
bool is_still_running(platform::ProcessId process);

struct ApiLibrary {
  std::string_view prefix;  // Of its comparable_library_name.
  const char* api;
  bool is_recorded;
};

std::span<const ApiLibrary> api_libraries();
std::string comparable_library_name(std::string_view path);

// The sentence for a process that has loaded an API's library from `path`, but not Backstall's.
std::string why_not_entered(const std::string& name, const ApiLibrary& library, const std::string& path);

}  // namespace backstall::cli
