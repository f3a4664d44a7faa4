#include "cli/launch/system_processes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/file_name.hpp"
#include "cli/launch/injection.hpp"
#include "platform/binaries/program_file.hpp"
#include "platform/process_tree.hpp"
#include "settings/settings.hpp"

namespace backstall::cli {

bool processes_report_obstacles() { return false; }

std::optional<Obstacle> obstacle_in_file(const std::filesystem::path& path) {
  using platform::ProgramKind;
  const ProgramKind kind = platform::kind_of_program(path);
  if (kind == ProgramKind::k32Bit) return Obstacle::k32Bit;
  return kind == ProgramKind::kStatic ? std::optional(Obstacle::kStatic) : std::nullopt;
}

std::optional<Obstacle> obstacle_in(platform::ProcessId process, const std::string& spool) {
  if (const std::optional<Obstacle> obstacle = obstacle_in_file(platform::executable_of(process)))
    return obstacle;
  const std::optional<std::string> environment = platform::environment_of(process);
  if (!environment) return std::nullopt;
  const std::string entries = '\0' + *environment;
  const auto has = [&](const std::string& start) { return entries.find('\0' + start) != std::string::npos; };
  const std::string spool_entry = std::string(kSpoolVariable) + "=";
  if (!has(spool_entry) ||
      std::ranges::none_of(variables_that_inject(), [&](const std::string& name) { return has(name + "="); }))
    return Obstacle::kClearedEnvironment;
  return has(spool_entry + spool + '\0') ? std::nullopt : std::optional(Obstacle::kOtherBackstall);
}

bool is_still_running(platform::ProcessId process) { return platform::process_exists(process); }

std::span<const ApiLibrary> api_libraries() {
  static constexpr std::array kLibraries{
      ApiLibrary{"libOpenCL", "OpenCL", true},         ApiLibrary{"libGL.so", "OpenGL", true},
      ApiLibrary{"libOpenGL.so", "OpenGL", true},      ApiLibrary{"libEGL.so", "OpenGL", true},
      ApiLibrary{"libGLESv2.so", "OpenGL", true},      ApiLibrary{"libcuda.so", "CUDA", true},
      ApiLibrary{"libvulkan.so", "Vulkan", false},     ApiLibrary{"libamdhip64", "HIP", false},
      ApiLibrary{"libze_loader", "Level Zero", false}, ApiLibrary{"libOSMesa", "OSMesa", false}};
  return kLibraries;
}

std::string comparable_library_name(std::string_view path) { return file_name_of(path); }

std::string why_not_entered(const std::string& name, const ApiLibrary& library, const std::string& path) {
  return fmt::format(
      "{} loaded its own or bundled {} library, {}, in a way that Backstall could not get in front of.", name,
      library.api, path);
}

}  // namespace backstall::cli
