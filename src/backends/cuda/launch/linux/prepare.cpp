// The shim finds the driver through a link beside it. So the launcher keeps a folder of links for each pair
// of an installation and a driver. A process that cannot read that folder finds no shim either, and gets the
// driver as usual.

#include "backends/cuda/launch/prepare.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <functional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "backends/cuda/api/table.hpp"
#include "platform/binaries/program_file.hpp"
#include "platform/environment.hpp"
#include "platform/file_system.hpp"
#include "platform/linux/launchers.hpp"

namespace backstall::cuda::launch {
namespace {

namespace fs = std::filesystem;

constexpr const char* kUnversionedName = "libcuda.so";
// Under its usual name, the driver in the program's RPATH would be preloaded.
constexpr const char* kPreloadName = "libbackstall-cuda.so";

// The program runs the code that this folder leads to, so nobody else may have made it or can change it.
std::error_code make_own_folder(const fs::path& folder) {
  if (const std::error_code error = platform::create_folders(folder.parent_path())) return error;
  struct stat status {};
  if ((mkdir(folder.c_str(), 0755) != 0 && errno != EEXIST) || lstat(folder.c_str(), &status) != 0)
    return {errno, std::generic_category()};
  const bool is_own =
      S_ISDIR(status.st_mode) && status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return is_own ? std::error_code() : make_error_code(std::errc::permission_denied);
}

// Returns the folder of the shim. Other launchers may be making the same links at this moment.
fs::path link_shim(const fs::path& root, const fs::path& driver, std::error_code& error) {
  const fs::path library = platform::injected_library_path();
  const fs::path shim = library.parent_path() / "CUDA" / api::kDriverName;
  // A program that tries both names must find only those that it would have found.
  const bool has_unversioned_name = exists(driver.parent_path() / kUnversionedName, error) ||
                                    fs::equivalent(platform::system_library(kUnversionedName), driver, error);
  const std::string key = shim.string() + (has_unversioned_name ? ":" : "::") + driver.string();

  // The layout is that of an installation, by which the folder is known to be Backstall's.
  const fs::path top = root / std::to_string(std::hash<std::string>()(key));
  fs::path folder = top / "lib/backstall/CUDA";
  for (const fs::path& path : {root, top, top / "lib", folder.parent_path(), folder}) {
    error = make_own_folder(path);
    if (error) return {};
  }
  // The shim comes after all that it needs.
  std::vector<std::pair<fs::path, fs::path>> links{
      {folder.parent_path() / platform::kHookFolder, library.parent_path() / platform::kHookFolder},
      {folder / platform::kRealFolderLink, driver.parent_path()},
      {folder / library.filename(), library},
      {folder / kPreloadName, shim},
      {folder / api::kDriverName, shim}};
  if (has_unversioned_name) links.emplace_back(folder / kUnversionedName, shim);
  for (const auto& [link, target] : links) {
    if (is_symlink(link, error)) continue;
    create_symlink(target, link, error);
    if (error && error != std::errc::file_exists) return {};
  }
  error.clear();
  return folder;
}

}  // namespace

void prepare(const fs::path& program, const Settings& settings, platform::Injection& injection) {
  if (!settings.records() && !settings.enabled(Fix::kWaits) && !settings.enabled(Fix::kTransfers)) return;
  const platform::BundledLibrary bundled =
      platform::bundled_library(program, api::kDriverName).value_or(platform::BundledLibrary{});
  const fs::path driver = !bundled.path.empty() ? bundled.path : platform::system_library(api::kDriverName);
  if (driver.empty()) return;

  // A container's user often has no home folder.
  std::error_code error;
  std::vector<fs::path> roots;
  if (const fs::path cache = platform::cache_folder(); !cache.empty())
    roots.push_back(cache / "backstall/cuda");
  if (const fs::path temporary = platform::temporary_folder(error); !error)
    roots.push_back(platform::absolute_path(temporary) / ("backstall-cuda-" + std::to_string(geteuid())));
  for (const fs::path& root : roots) {
    // The dynamic linker splits its search path at the first two, and expands the third.
    if (root.string().find_first_of(":;$") != std::string::npos) continue;
    const fs::path folder = link_shim(root, platform::absolute_path(driver), error);
    if (error) continue;
    injection.shim_folders.push_back(folder);
    injection.leading_shims.push_back(folder / api::kDriverName);
    if (bundled.precedes_shim_folders) injection.preloaded_shims.emplace_back(kPreloadName);
    return;
  }
  injection.notes.push_back(
      "CUDA is not watched, as Backstall can make links neither in the cache folder nor in the temporary "
      "one. Set "
      "XDG_CACHE_HOME to a folder that you can write to.");
}

}  // namespace backstall::cuda::launch
