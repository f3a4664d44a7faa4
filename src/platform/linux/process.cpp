#include "platform/process.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "platform/file.hpp"
#include "platform/library.hpp"
#include "platform/process_tree.hpp"

namespace backstall::platform {
namespace {

// If SIGCHLD is ignored, the kernel discards a child's status. So the first call resets it, and all give what
// it was, which a program must still inherit.
sighandler_t inherited_child_action() {
  static const sighandler_t kInherited = std::signal(SIGCHLD, SIG_DFL);
  return kInherited;
}

// Gives 0 in the child, as fork does.
int fork_child(const std::string& purpose) {
  inherited_child_action();
  const int parent = getpid();
  std::fflush(nullptr);
  const int child = fork();
  if (child < 0) throw LaunchError(errno, purpose);
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) std::raise(SIGKILL);
  return 0;
}

bool redirect(int stream, const std::string& path, int flags) {
  if (path.empty()) return true;
  const FileDescriptor file(open(path.c_str(), flags | O_CLOEXEC, 0600));
  return file && dup2(file.get(), stream) >= 0;
}

// Returns only on failure, with the cause.
int execute(const Launch& launch) {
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
  return errno;
}

Nanos to_nanos(const timeval& time) { return time.tv_sec * kSecond + time.tv_usec * kMicrosecond; }

}  // namespace

LaunchError::LaunchError(int error, const std::string& program)
    : std::system_error(error, std::generic_category(), "cannot run " + program) {}

int LaunchError::status() const { return code().value() == ENOENT ? 127 : 126; }

Child::Child(const Launch& launch, const std::function<void()>& prepare) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw LaunchError(errno, launch.arguments.front());
  const FileDescriptor failure(ends[0]);
  {
    const FileDescriptor report(ends[1]);
    id_ = fork_child(launch.arguments.front());
    if (id_ == 0) {
      std::signal(SIGCHLD, inherited_child_action());
      if (prepare) prepare();
      const int error = execute(launch);
      _exit(write(report.get(), &error, sizeof error) > 0 ? 127 : 126);
    }
  }
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(failure.get(), &error, sizeof error)) > 0) {
    waitpid(id_, nullptr, 0);
    throw LaunchError(error, launch.arguments.front());
  }
}

Child::Child(const std::function<int()>& work) : id_(fork_child("a copy of Backstall")) {
  if (id_ != 0) return;
  // An exception must not unwind into the parent's code.
  exit_like({[&]() noexcept { return work(); }()});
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
  return {Outcome{WIFEXITED(status) ? WEXITSTATUS(status) : 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                  to_nanos(usage.ru_utime) + to_nanos(usage.ru_stime),
                  static_cast<std::uint64_t>(usage.ru_maxrss) * 1024}};
}

std::optional<Outcome> Child::wait_for(Nanos limit) {
  const Nanos deadline = monotonic_time() + limit;
  while (true) {
    if (const std::optional<Outcome> outcome = poll().outcome) return outcome;
    if (monotonic_time() >= deadline) return std::nullopt;
    sleep_for(2 * kMillisecond);
  }
}

void reserve_standard_streams() {
  for (FileDescriptor null; (null = open_to_update("/dev/null")) && null.get() <= STDERR_FILENO;)
    null.release();
}

void close_inherited_descriptors(const std::vector<int>& but) {
  const FileDescriptor null = open_to_update("/dev/null");
  for (const std::uint32_t number : numbered_entries("/proc/self/fd")) {
    const auto descriptor = static_cast<int>(number);
    // This process opens its own with FD_CLOEXEC, which an inherited one cannot have had.
    if (fcntl(descriptor, F_GETFD) != 0 || std::ranges::count(but, descriptor) > 0) continue;
    if (descriptor > STDERR_FILENO || dup2(null.get(), descriptor) < 0) close(descriptor);
  }
}

std::vector<int> descriptors_leading_to(const std::string& path) {
  std::vector<int> descriptors;
  for (const std::uint32_t number : numbered_entries("/proc/self/fd")) {
    if (same_file("/proc/self/fd/" + std::to_string(number), path))
      descriptors.push_back(static_cast<int>(number));
  }
  return descriptors;
}

void become(const Launch& launch) { throw LaunchError(execute(launch), launch.arguments.front()); }

void exit_like(const Outcome& outcome) {
  std::fflush(nullptr);
  if (outcome.signal != 0) {
    // Our core file would take the place of the program's.
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(outcome.signal, SIG_DFL);
    std::raise(outcome.signal);
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, outcome.signal);
    pthread_sigmask(SIG_SETMASK, &others, nullptr);
  }
  std::_Exit(outcome.status());
}

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (access(name.c_str(), X_OK) != 0) throw LaunchError(errno, name);
    return name;
  }
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(search_path != nullptr ? search_path : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path candidate = std::filesystem::path(folder.empty() ? "." : folder) / name;
    std::error_code ignored;
    if (is_regular_file(candidate, ignored) && access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  throw LaunchError(ENOENT, name);
}

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool process_exists(std::uint32_t id) {
  const std::optional<ProcessImage> image = image_of(id);
  return image && !image->ended;
}

bool is_terminal(int descriptor) { return isatty(descriptor) != 0; }

int terminal_width(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

}  // namespace backstall::platform
