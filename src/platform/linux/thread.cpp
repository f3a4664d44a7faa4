#include "platform/thread.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "platform/file.hpp"
#include "platform/private_descriptors.hpp"

namespace backstall::platform {
namespace {

int cores_in_quota(const std::string& quota, const std::string& period) {
  const long allowed = std::strtol(quota.c_str(), nullptr, 10);
  const long length = std::strtol(period.c_str(), nullptr, 10);
  return allowed > 0 && length > 0 ? static_cast<int>(std::clamp<long>(allowed / length, 1, INT_MAX))
                                   : INT_MAX;
}

}  // namespace

ThreadId current_thread() { return static_cast<ThreadId>(gettid()); }
std::uint32_t current_process() { return static_cast<std::uint32_t>(getpid()); }
std::uint32_t parent_process() { return static_cast<std::uint32_t>(getppid()); }
std::string command_line() { return read_small_file("/proc/self/cmdline").value_or(""); }

ThreadUsage current_thread_usage() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {thread_cpu_time(), usage.ru_minflt + usage.ru_majflt, usage.ru_nvcsw};
}

std::vector<ThreadId> list_threads() {
  std::vector<ThreadId> threads;
  with_private_descriptors([&] {
    threads = numbered_entries("/proc/self/task");
    if (is_short_lived_helper()) std::erase(threads, current_thread());
  });
  return threads;
}

std::optional<Nanos> cpu_time_of(ThreadId thread) {
  // The kernel's encoding of "the scheduler's CPU clock of one thread".
  const auto clock = static_cast<clockid_t>((~thread << 3) | 6);
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return std::nullopt;
  return time.tv_sec * kSecond + time.tv_nsec;
}

std::string name_of(ThreadId thread) {
  std::array<char, 16> own_name{};
  if (thread == current_thread() && prctl(PR_GET_NAME, own_name.data()) == 0) return own_name.data();
  const std::string name =
      read_small_file("/proc/self/task/" + std::to_string(thread) + "/comm").value_or("");
  return name.substr(0, name.find('\n'));
}

int cores_in_cgroup(const std::string& mount, const std::string& membership) {
  int cores = cores_in_quota(read_small_file(mount + "/cpu/cpu.cfs_quota_us").value_or(""),
                             read_small_file(mount + "/cpu/cpu.cfs_period_us").value_or(""));
  const std::string groups = "\n" + membership;
  const std::size_t line = groups.find("\n0::");
  if (line == std::string::npos) return cores;
  std::string group = groups.substr(line + 4, groups.find('\n', line + 1) - line - 4);
  while (true) {
    const std::string limit = read_small_file(mount + group + "/cpu.max").value_or("");
    cores = std::min(cores, cores_in_quota(limit, limit.substr(limit.find(' ') + 1)));
    const std::size_t slash = group.rfind('/');
    if (slash == std::string::npos) return cores;
    group.resize(slash);
  }
}

int usable_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return std::min(cores,
                  cores_in_cgroup("/sys/fs/cgroup", read_small_file("/proc/self/cgroup").value_or("")));
}

void sleep_on(const std::atomic<std::uint32_t>& word, std::uint32_t value, Nanos limit) {
  const SavedErrno saved;
  const timespec time{limit / kSecond, limit % kSecond};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &time, nullptr, 0);
}

void wake_all(const std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

void yield_core() { sched_yield(); }

void on_fork_in_child(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

ThreadExitHook::ThreadExitHook(void (*handler)(void*)) : valid_(pthread_key_create(&key_, handler) == 0) {}

void ThreadExitHook::arm(void* argument) const {
  if (valid_) pthread_setspecific(key_, argument);
}

}  // namespace backstall::platform
