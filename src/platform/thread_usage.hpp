// This process's threads, and the CPU time that they have used.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "platform/thread.hpp"

namespace backstall::platform {

struct ThreadUsage {
  Nanos cpu = 0;
  std::int64_t page_faults = 0;
  std::int64_t sleeps = 0;  // Voluntary context switches.
};
ThreadUsage current_thread_usage();

std::vector<ThreadId> list_threads();
// Nothing if the thread has ended.
std::optional<Nanos> cpu_time_of(ThreadId thread);
std::string name_of(ThreadId thread);

}  // namespace backstall::platform
