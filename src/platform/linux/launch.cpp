#include "platform/launch.hpp"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "platform/linux/child.hpp"
#include "platform/linux/descriptors.hpp"

namespace backstall::platform {

std::filesystem::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (access(name.c_str(), X_OK) != 0) throw LaunchError(last_error(), name);
    return name;
  }
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(search_path != nullptr ? search_path : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::filesystem::path candidate = std::filesystem::path(folder.empty() ? "." : folder) / name;
    std::error_code ignored;
    if (is_regular_file(candidate, ignored) && access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  throw LaunchError(std::make_error_code(std::errc::no_such_file_or_directory), name);
}

std::optional<ProcessResult> run_with_time_limit(const Launch& launch, Nanos limit) {
  return Child(launch).wait_for(limit);
}

void exec(const Launch& launch) { throw LaunchError(try_exec(launch), launch.arguments.front()); }

void exit_like(const Termination& termination) {
  std::fflush(nullptr);
  if (termination.is_abnormal) {
    // This process's core file would overwrite the program's.
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(termination.code, SIG_DFL);
    std::raise(termination.code);
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, termination.code);
    pthread_sigmask(SIG_SETMASK, &others, nullptr);
  }
  std::_Exit(shell_status(termination));
}

}  // namespace backstall::platform
