#include "backends/opengl/launch/prepare/prepare.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "backends/opengl/launch/needed.hpp"
#include "platform/binaries/program_file.hpp"

namespace backstall::opengl::launch {
namespace {

struct Shim {
  const char* folder;  // Each has its own, so that it can be left off the search path.
  const char* name;
};

constexpr std::array kShims{Shim{"GL", "libGL.so.1"}, Shim{"OpenGL", "libOpenGL.so.0"},
                            Shim{"GLESv2", "libGLESv2.so.2"}, Shim{"EGL", "libEGL.so.1"},
                            Shim{"GLX", "libGLX.so.0"}};

}  // namespace

void prepare(const std::filesystem::path& program, const Settings& settings, platform::Injection& injection) {
  if (!is_needed(settings)) return;
  const std::filesystem::path own_folder = platform::injected_library_path().parent_path();
  platform::Injection shims;
  for (const auto& [folder, name] : kShims) {
    const platform::BundledLibrary bundled =
        platform::bundled_library(program, name).value_or(platform::BundledLibrary{});
    const std::filesystem::path real = !bundled.path.empty() ? bundled.path : platform::system_library(name);
    if (real.empty()) continue;
    // With shims for only some of the libraries, Backstall would see only some of a context's calls.
    if (!std::ranges::includes(platform::exports_of(own_folder / folder / name),
                               platform::exports_of(real))) {
      injection.notes.push_back("OpenGL is not watched, as " + real.string() +
                                " has functions that this build does not know." +
                                (bundled.path.empty() ? " Build Backstall on this system." : ""));
      return;
    }
    shims.leading_shims.push_back(own_folder / folder / name);
    // Under its usual name, the program's own library would be preloaded.
    if (bundled.precedes_shim_folders)
      shims.preloaded_shims.push_back("libbackstall-" + std::string(folder) + ".so");
  }
  for (const std::filesystem::path& shim : shims.leading_shims) {
    injection.shim_folders.push_back(shim.parent_path());
    injection.leading_shims.push_back(shim);
  }
  std::ranges::copy(shims.preloaded_shims, std::back_inserter(injection.preloaded_shims));
}

}  // namespace backstall::opengl::launch
