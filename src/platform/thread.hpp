#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/clock.hpp"

namespace backstall::platform {

using ThreadId = std::uint32_t;

ThreadId current_thread();
std::uint32_t current_process();
std::uint32_t parent_process();
// The process's arguments, each ended by a NUL.
std::string command_line();

struct ThreadUsage {
  Nanos cpu = 0;
  std::int64_t page_faults = 0;
  std::int64_t sleeps = 0;  // Times that the thread gave up its core of its own accord.
};
ThreadUsage current_thread_usage();

// These three concern threads of the calling process.
std::vector<ThreadId> list_threads();
std::optional<Nanos> cpu_time_of(ThreadId thread);
std::string name_of(ThreadId thread);

// Cores that this process may keep busy, by its affinity and its cgroup's quota.
int usable_cores();
// The tightest quota from a cgroup up to the root, under either version of cgroups; INT_MAX if there is none.
int cores_in_cgroup(const std::string& mount, const std::string& membership);

// Sleeps while `word` holds `value`, for `limit` at most.
void sleep_on(const std::atomic<std::uint32_t>& word, std::uint32_t value, Nanos limit);
void wake_all(const std::atomic<std::uint32_t>& word);

void yield_core();
void on_fork_in_child(void (*handler)());

// Calls a function when a thread ends. Unlike a thread_local's destructor, it does not run at exit(),
// where the program's own handlers may still need that thread's state.
class ThreadExitHook {
 public:
  explicit ThreadExitHook(void (*handler)(void*));
  void arm(void* argument) const;

 private:
  unsigned key_ = 0;
  bool valid_;
};

}  // namespace backstall::platform
