#include "cli/launch/shims.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/library.hpp"
#include "settings/settings.hpp"

namespace backstall::cli {
namespace {

using Place = OwnLoader::Place;

// The file that the linker finds under this name; empty if there is none.
std::string system_library(const std::string& name) {
  for (const std::string& path : platform::library_candidates(name, "")) {
    // One for another architecture has no exports.
    if (!is_in_backstalls_folder(path) && !exports_of(path).empty()) return path;
  }
  return {};
}

// A symbol or a symbol version that the real library has and the stand-in lacks; empty if there is none.
std::string lacking_export(const std::string& stand_in, const std::string& real) {
  const std::vector<std::string> ours = exports_of(stand_in);
  for (const std::string& name : exports_of(real)) {
    // The compiler's own symbols, which some builds export, begin with an underscore.
    if (!name.starts_with('_') && !std::ranges::binary_search(ours, name)) return name;
  }
  return {};
}

void add_gl_stand_ins(const std::filesystem::path& own_folder, StandIns& found) {
  std::vector<std::string> folders;
  for (const std::string name :
       {"libGL.so.1", "libOpenGL.so.0", "libGLESv2.so.2", "libEGL.so.1", "libGLX.so.0"}) {
    const std::filesystem::path folder = own_folder / name.substr(3, name.find('.') - 3);
    const std::string real = system_library(name);
    if (real.empty()) continue;
    // With some watched and others not, we would see half of a context's calls.
    if (!std::ranges::includes(exports_of(folder / name), exports_of(real))) {
      found.notes.push_back("OpenGL is not watched, as " + real +
                            " has functions that this build does not know. Build Backstall on this system.");
      return;
    }
    folders.push_back(folder);
  }
  found.folders.insert(found.folders.end(), folders.begin(), folders.end());
}

void add_opencl_stand_in(const std::filesystem::path& folder, const OwnLoader& own_loader, StandIns& found) {
  // The stand-in takes the place of any of these, for the program or for its children.
  std::vector<std::string> loaders{own_loader.path, system_library("libOpenCL.so.1"),
                                   system_library("libOpenCL.so")};
  std::erase(loaders, "");
  if (loaders.empty() && own_loader.place == Place::kNone) return;
  for (const std::string& loader : loaders) {
    const std::string lacking = lacking_export(folder / "libOpenCL.so.1", loader);
    if (lacking.empty()) continue;
    found.notes.push_back(
        fmt::format("The OpenCL loader {} has {}, which this Backstall does not know, so OpenCL is watched "
                    "only if that loader takes layers.",
                    loader, lacking));
    return;
  }
  found.folders.push_back(folder);
  found.needs_preload = own_loader.place == Place::kAheadOfSearchPath || own_loader.place == Place::kOwnName;
}

}  // namespace

StandIns usable_stand_ins(const std::filesystem::path& own_folder, const OwnLoader& own_loader,
                          bool with_gl) {
  StandIns found;
  if (with_gl) add_gl_stand_ins(own_folder, found);
  add_opencl_stand_in(own_folder / "OpenCL", own_loader, found);
  return found;
}

}  // namespace backstall::cli
