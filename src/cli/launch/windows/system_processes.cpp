#include "cli/launch/system_processes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/file_name.hpp"
#include "platform/injection.hpp"
#include "platform/process_tree.hpp"
#include "settings/settings.hpp"

namespace backstall::cli {

bool processes_report_obstacles() { return true; }

std::optional<Obstacle> obstacle_in_file(const std::filesystem::path& /*path*/) { return std::nullopt; }

std::optional<Obstacle> obstacle_in(platform::ProcessId process, const std::string& spool) {
  const std::string entries = '\0' + platform::environment_of(process).value_or("");
  const std::string start = '\0' + std::string(kSpoolVariable) + "=";
  const auto has = [&](const std::string& text) { return entries.find(text) != std::string::npos; };
  const bool has_other_spool = has(start) && !has(start + '\0') && !has(start + spool + '\0');
  return has_other_spool ? std::optional(Obstacle::kOtherBackstall) : std::nullopt;
}

// Windows soon gives the number of an ended process to a new one, but a stranger lacks Backstall's library.
bool is_still_running(platform::ProcessId process) {
  return platform::process_exists(process) &&
         std::ranges::any_of(platform::files_mapped_by(process), platform::belongs_to_backstall);
}

std::span<const ApiLibrary> api_libraries() {
  static constexpr std::array kLibraries{
      ApiLibrary{"opencl.dll", "OpenCL", true},       ApiLibrary{"opengl32.dll", "OpenGL", true},
      ApiLibrary{"nvcuda.dll", "CUDA", false},        ApiLibrary{"cudart64", "CUDA", false},
      ApiLibrary{"vulkan-1.dll", "Vulkan", false},    ApiLibrary{"amdhip64", "HIP", false},
      ApiLibrary{"ze_loader", "Level Zero", false},   ApiLibrary{"osmesa", "OSMesa", false},
      ApiLibrary{"d3d11.dll", "Direct3D", false},     ApiLibrary{"d3d12.dll", "Direct3D", false},
      ApiLibrary{"libglesv2.dll", "OpenGL ES", false}};
  return kLibraries;
}

std::string comparable_library_name(std::string_view path) { return to_lower(file_name_of(path)); }

std::string why_not_entered(const std::string& name, const ApiLibrary& library, const std::string& /*path*/) {
  return fmt::format(
      "{} loaded {}, but Backstall's DLL is not in that process. Backstall follows only the 64-bit processes "
      "that a recorded process starts itself. Run that program under Backstall directly.",
      name, library.api);
}

}  // namespace backstall::cli
