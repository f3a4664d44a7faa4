#include "platform/thread_usage.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <array>
#include <ctime>

#include "platform/clock.hpp"
#include "platform/file.hpp"
#include "platform/linux/descriptors.hpp"
#include "platform/linux/private_descriptors.hpp"
#include "platform/thread.hpp"

namespace backstall::platform {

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

}  // namespace backstall::platform
