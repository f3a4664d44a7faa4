// Getting Backstall's library and shims into a program, and setting the library up once it is there.

#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "platform/launch.hpp"

namespace backstall::platform {

// Throws std::runtime_error if the library is missing, or lies where the system cannot load it from.
std::filesystem::path injected_library_path();

// Whether a library, or a folder of shims, is Backstall's, of this installation or of another.
bool belongs_to_backstall(std::string_view path);

// What the backends want in the program's process.
struct Injection {
  std::vector<std::filesystem::path> shim_folders;  // Searched before all others, the last one first.
  // The files of shims that are to stay in front when a launcher script puts other libraries first.
  std::vector<std::filesystem::path> leading_shims;
  // The names of shims to load before the program's own libraries. That is a last resort, as sanitizers and
  // 32-bit child processes object to it.
  std::vector<std::string> preloaded_shims;
  std::map<std::string, std::string> environment;
  std::vector<std::string> notes;  // Sentences for the user on what cannot be watched.
};

// Changes `launch` so that the program and its descendants get `injection`, and not an outer Backstall's.
void inject(const Injection& injection, Launch& launch);

// The environment variables through which `inject` reaches a descendant.
std::vector<std::string> injection_variables();

// A list of paths from the environment, less the entries that an outer Backstall has put there.
std::string path_list_without_backstall(const char* variable);

// The injected library calls this once, before it uses anything else of the platform.
void set_up_injected_process();

}  // namespace backstall::platform
