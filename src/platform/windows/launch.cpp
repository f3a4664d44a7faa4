#include "platform/launch.hpp"

#include <windows.h>

#include <cstdio>
#include <sstream>

#include "platform/environment.hpp"
#include "platform/file_system.hpp"
#include "platform/streams.hpp"
#include "platform/windows/child.hpp"
#include "platform/windows/console_events.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {

// As cmd.exe does, this looks in the current folder and then along PATH, and tries the usual endings.
std::filesystem::path find_program(const std::string& name) {
  const bool has_folder = name.find_first_of("/\\:") != std::string::npos;
  std::string search_path = has_folder || NeedCurrentDirectoryForExePathW(wide(name).c_str()) != 0 ? "." : "";
  if (!has_folder) search_path = join_path_lists(search_path, environment_variable("PATH"));
  std::erase(search_path, '"');
  std::istringstream folders(search_path);
  for (std::string folder; std::getline(folders, folder, ';');) {
    for (const char* ending : {"", ".com", ".exe", ".bat", ".cmd"}) {
      std::filesystem::path file =
          wide((has_folder ? std::string() : folder + "\\").append(name).append(ending));
      if (folder.empty() || !file.has_extension()) continue;
      // Unlike is_regular_file, this also finds the aliases of the Store's programs.
      const DWORD attributes = GetFileAttributesW(file.c_str());
      if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0)
        return absolute_path(file);
    }
  }
  throw LaunchError(std::make_error_code(std::errc::no_such_file_or_directory), name);
}

std::optional<ProcessResult> run_with_time_limit(const Launch& launch, Nanos limit) {
  return Child(launch).wait_for(limit);
}

// Windows cannot replace a process, so this one stays, does nothing, and ends as the program does.
void exec(const Launch& launch) {
  const ConsoleEvents left_to_the_program;
  Child program(launch, Child::Descendants::kLeftOut);
  close_inherited_files({});
  exit_like(program.wait().termination);
}

void exit_like(const Termination& termination) {
  std::fflush(nullptr);
  TerminateProcess(GetCurrentProcess(), static_cast<UINT>(termination.code));
  __builtin_unreachable();
}

}  // namespace backstall::platform
