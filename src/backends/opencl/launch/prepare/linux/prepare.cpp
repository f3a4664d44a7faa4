#include "backends/opencl/launch/prepare/prepare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "backends/opencl/launch/environment.hpp"
#include "platform/binaries/program_file.hpp"

namespace backstall::opencl::launch {
namespace {

namespace fs = std::filesystem;

constexpr const char* kUnversionedLoaderName = "libOpenCL.so";

// Whether the program links against a loader under a name that the shim does not have.
bool links_renamed_loader(const fs::path& program) {
  return std::ranges::any_of(platform::libraries_linked_by(program), [](const std::string& name) {
    return name.starts_with("libOpenCL") && name != kLoaderName && name != kUnversionedLoaderName;
  });
}

// A symbol or a symbol version that the real loader has and the shim lacks; empty if there is none.
std::string missing_export(const fs::path& shim, const fs::path& loader) {
  const std::vector<std::string> shims_exports = platform::exports_of(shim);
  for (const std::string& name : platform::exports_of(loader)) {
    // The compiler's own symbols, which some builds export, begin with an underscore.
    if (!name.starts_with('_') && !std::ranges::binary_search(shims_exports, name)) return name;
  }
  return {};
}

void add_shim(const fs::path& program, platform::Injection& injection) {
  const bool is_renamed = links_renamed_loader(program);
  const platform::BundledLibrary bundled =
      (is_renamed ? std::nullopt : platform::bundled_library(program, kLoaderName))
          .value_or(platform::BundledLibrary{});
  // The shim takes the place of any of these, for the program or for its children.
  std::vector<fs::path> loaders{bundled.path, platform::system_library(kLoaderName),
                                platform::system_library(kUnversionedLoaderName)};
  std::erase(loaders, fs::path());
  if (loaders.empty() && !is_renamed) return;

  const fs::path folder = platform::injected_library_path().parent_path() / "OpenCL";
  for (const fs::path& loader : loaders) {
    const std::string missing = missing_export(folder / kLoaderName, loader);
    if (missing.empty()) continue;
    injection.notes.push_back(
        fmt::format("The OpenCL loader {} has {}, which this Backstall does not know, so OpenCL is watched "
                    "only if that loader takes layers.",
                    loader.string(), missing));
    return;
  }
  injection.shim_folders.push_back(folder);
  if (is_renamed || bundled.precedes_shim_folders) injection.preloaded_shims.emplace_back(kPreloadName);
}

}  // namespace

void prepare(const fs::path& program, const Settings& /*settings*/, platform::Injection& injection) {
  add_layer(injection);
  add_shim(program, injection);
}

}  // namespace backstall::opencl::launch
