#include "platform/linux/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "platform/clock.hpp"
#include "platform/linux/descriptors.hpp"
#include "platform/linux/signals.hpp"

namespace backstall::platform {
namespace {

// If SIGCHLD is ignored, the kernel discards a child's status. So the first call resets SIGCHLD. Every call
// returns the original action, which the program must still inherit.
sighandler_t inherited_child_action() {
  static const sighandler_t kInherited = std::signal(SIGCHLD, SIG_DFL);
  return kInherited;
}

// Returns 0 in the child, as fork does.
int fork_child(const std::string& purpose) {
  inherited_child_action();
  const int parent = getpid();
  std::fflush(nullptr);
  const int child = fork();
  if (child < 0) throw LaunchError(last_error(), purpose);
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) std::raise(SIGKILL);
  return 0;
}

bool redirect(int stream, const std::filesystem::path& path, int flags) {
  if (path.empty()) return true;
  const File file = file_from(open(path.c_str(), flags | O_CLOEXEC, 0600));
  return file && dup2(descriptor_of(file), stream) >= 0;
}

Nanos to_nanos(const timeval& time) { return time.tv_sec * kSecond + time.tv_usec * kMicrosecond; }

}  // namespace

std::error_code try_exec(const Launch& launch) {
  for (const auto& [name, value] : launch.environment) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> arguments;
  arguments.reserve(launch.arguments.size() + 1);
  for (const std::string& argument : launch.arguments)
    arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  constexpr int kWrite = O_WRONLY | O_CREAT | O_TRUNC;
  if (redirect(STDIN_FILENO, launch.input, O_RDONLY) && redirect(STDOUT_FILENO, launch.output, kWrite) &&
      redirect(STDERR_FILENO, launch.errors, kWrite)) {
    execvp(launch.file.empty() ? arguments.front() : launch.file.c_str(), arguments.data());
  }
  return last_error();
}

Child::Child(const Launch& launch, const std::function<void()>& prepare) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw LaunchError(last_error(), launch.arguments.front());
  const File failure = file_from(ends[0]);
  {
    const File report = file_from(ends[1]);
    id_ = fork_child(launch.arguments.front());
    if (id_ == 0) {
      std::signal(SIGCHLD, inherited_child_action());
      if (prepare) prepare();
      const int error = try_exec(launch).value();
      _exit(write(descriptor_of(report), &error, sizeof error) > 0 ? 127 : 126);
    }
  }
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(descriptor_of(failure), &error, sizeof error)) > 0) {
    waitpid(id_, nullptr, 0);
    throw LaunchError({error, std::generic_category()}, launch.arguments.front());
  }
}

Child::Child(const std::function<int()>& work) : id_(fork_child("a copy of Backstall")) {
  if (id_ != 0) return;
  // An exception must not unwind into the parent's code.
  exit_like(Termination{[&]() noexcept { return work(); }()});
}

Child::~Child() {
  if (id_ <= 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

Child::Change Child::poll() {
  int status = 0;
  rusage usage{};
  const int changed = wait4(id_, &status, WNOHANG | WUNTRACED, &usage);
  if (changed < 0) throw std::system_error(errno, std::generic_category(), "cannot wait for the program");
  if (changed == 0) return {};
  if (WIFSTOPPED(status)) return {.stopped_by = WSTOPSIG(status)};
  id_ = 0;
  return {
      ProcessResult{WIFSIGNALED(status) ? termination_by(WTERMSIG(status)) : Termination{WEXITSTATUS(status)},
                    to_nanos(usage.ru_utime) + to_nanos(usage.ru_stime),
                    static_cast<std::uint64_t>(usage.ru_maxrss) * 1024}};
}

std::optional<ProcessResult> Child::wait_for(Nanos limit) {
  const Nanos deadline = monotonic_time() + limit;
  while (true) {
    if (std::optional<ProcessResult> result = poll().result) return result;
    if (monotonic_time() >= deadline) return std::nullopt;
    sleep_for(2 * kMillisecond);
  }
}

}  // namespace backstall::platform
