#include "platform/host_memory.hpp"

#include <malloc.h>

#include "platform/file.hpp"
#include "platform/linux/system_files.hpp"

namespace backstall::platform {

std::uint64_t available_memory() {
  return available_memory_by(read_small_file("/proc/meminfo").value_or(""),
                             read_small_file("/sys/fs/cgroup/memory.max").value_or(""));
}

// Left alone, glibc raises this threshold up to 32 MiB as large blocks are freed. Blocks below it come from
// the heap, where realloc has to copy them and free does not give them back to the system.
void map_large_blocks_separately() {
  constexpr int kMinMappedBytes = 256 << 10;
  mallopt(M_MMAP_THRESHOLD, kMinMappedBytes);
}

}  // namespace backstall::platform
