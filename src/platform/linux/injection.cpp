#include "platform/injection.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "platform/environment.hpp"
#include "platform/fork.hpp"
#include "platform/linux/fork_gate.hpp"
#include "platform/linux/launchers.hpp"
#include "platform/linux/private_descriptors.hpp"
#include "platform/linux/valgrind.hpp"
#include "platform/modules.hpp"
#include "platform/stack.hpp"

namespace backstall::platform {
namespace {

constexpr const char* kSearchPathVariable = "LD_LIBRARY_PATH";
constexpr const char* kPreloadVariable = "LD_PRELOAD";

}  // namespace

std::filesystem::path injected_library_path() {
  std::filesystem::path path =
      executable_path().parent_path().parent_path() / "lib/backstall/libbackstall-inject.so";
  if (!exists(path)) throw std::runtime_error("Backstall's own library is missing: " + path.string());
  if (path.string().find_first_of(":;") != std::string::npos) {
    throw std::runtime_error("the dynamic linker cannot load from a path with a colon or a semicolon: " +
                             path.string());
  }
  return path;
}

bool belongs_to_backstall(std::string_view path) {
  constexpr std::string_view kFolder = "/lib/backstall/";
  const std::size_t found = path.rfind(kFolder);
  return found != std::string_view::npos && std::ranges::count(path.substr(found + kFolder.size()), '/') <= 1;
}

std::string path_list_without_backstall(const char* variable) {
  std::istringstream entries(environment_variable(variable) + ":");
  std::string others;
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (!belongs_to_backstall(entry)) others.append(":").append(entry);
  }
  return others.empty() ? others : others.substr(1);
}

void inject(const Injection& injection, Launch& launch) {
  for (const auto& [name, value] : injection.environment) launch.environment[name] = value;

  std::string search_path = path_list_without_backstall(kSearchPathVariable);
  for (const std::filesystem::path& folder : injection.shim_folders)
    search_path = join_path_lists(folder, search_path);
  std::string leading_shims;
  for (const std::filesystem::path& shim : injection.leading_shims)
    leading_shims = join_path_lists(shim, leading_shims);
  launch.environment[kLeadingShimsVariable] = leading_shims;
  const bool hooks_exec =
      !leading_shims.empty() && is_launcher(find_program(launch.arguments.front()).c_str());
  if (hooks_exec)
    search_path = join_path_lists(search_path, injected_library_path().replace_filename(kHookFolder));
  // An outer Backstall's entries must go, even if that leaves the list empty.
  if (search_path != environment_variable(kSearchPathVariable))
    launch.environment[kSearchPathVariable] = search_path;

  // Shims are preloaded by name and not by path, as the linker splits this list at spaces.
  std::string preloads = environment_variable(kPreloadVariable);
  for (const std::string& name : injection.preloaded_shims) preloads = join_path_lists(preloads, name);
  if (hooks_exec) preloads = join_path_lists(preloads, kHookName);
  if (!injection.preloaded_shims.empty() || hooks_exec) launch.environment[kPreloadVariable] = preloads;
}

std::vector<std::string> injection_variables() { return {kSearchPathVariable}; }

void set_up_injected_process() {
  avoid_programs_descriptors();
  // The library has an unwinder of its own, which must have run once before the program's exceptions can pass
  // through the library's frames.
  StackWalk::from(__builtin_frame_address(0));
  add_valgrind_suppressions("valgrind.supp");
  install_fork_gate();
  on_fork_in_child(forget_descriptor_helper);
}

}  // namespace backstall::platform
