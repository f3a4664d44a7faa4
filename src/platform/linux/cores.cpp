#include "platform/cores.hpp"

#include <sched.h>

#include <algorithm>

#include "platform/file.hpp"
#include "platform/linux/system_files.hpp"

namespace backstall::platform {

int usable_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return std::min(cores,
                  cores_in_cgroup("/sys/fs/cgroup", read_small_file("/proc/self/cgroup").value_or("")));
}

}  // namespace backstall::platform
