#include "platform/injection.hpp"

#include <sstream>
#include <stdexcept>

#include "platform/environment.hpp"
#include "platform/modules.hpp"

namespace backstall::platform {
namespace {

constexpr std::string_view kInjectedFileName = "backstall-inject.dll";

}  // namespace

std::filesystem::path injected_library_path() {
  std::filesystem::path path =
      executable_path().parent_path().parent_path() / "lib" / "backstall" / kInjectedFileName;
  if (!exists(path)) throw std::runtime_error("Backstall's own library is missing: " + path.string());
  return path;
}

bool belongs_to_backstall(std::string_view path) { return path.ends_with(kInjectedFileName); }

std::string path_list_without_backstall(const char* variable) {
  std::istringstream entries(environment_variable(variable));
  std::string others;
  for (std::string entry; std::getline(entries, entry, ';');) {
    if (!belongs_to_backstall(entry)) others = join_path_lists(others, entry);
  }
  return others;
}

void inject(const Injection& injection, Launch& launch) {
  for (const auto& [name, value] : injection.environment) launch.environment[name] = value;
  launch.injected_library = injected_library_path();
}

// The library follows a child by a hook, and puts back the variables that the child lacks.
std::vector<std::string> injection_variables() { return {}; }

// The hooks are in place by now, and a process's handles have no numbers that a program could rely on.
void set_up_injected_process() {}

}  // namespace backstall::platform
