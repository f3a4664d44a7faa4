// The switches and counters of the test libcuda, a CUDA driver that runs on the CPU.
//
// A switch is set by TEST_CUDA=NAME=VALUE,NAME=VALUE or by test_cuda::set. These are the defaults:
//
//   devices=1                 how many devices there are
//   version=13000             what cuDriverGetVersion says
//   memory_mb=4096            each device's memory
//   pinned_limit_mb=4096      more pinned memory than this cannot be allocated
//   pageable_mb_per_s=500     the speed of a copy from or to pageable memory; 0 adds no delay
//   pinned_mb_per_s=20000     the same for pinned, registered and managed memory
//   device_mb_per_s=200000    the same for copies and fills on the device
//   staging_kb=64             a pageable upload up to this size returns before the stream has reached it
//   queue_depth=1024          a launch spins while its stream holds this many commands
//   jit_ms=0                  the CPU time that compiling PTX takes
//   loads_wait=0              with 1, loading a module waits for the context's work, as the real driver does
//   interop_us=0              the device time of a graphics map or unmap
//   spin=1                    with 0, waits sleep whatever the flags of the context and the event
//   integrated=0              whether the devices say that they share the host's memory
//   host_page_tables=0        whether they say that they use the host's page tables
//   lax_after_fork=0          with 1, a forked child may call all but cuInit; the real driver allows some
//   fail_FUNCTION=0           if not 0, the status that this export returns without doing anything
//   delay_us_FUNCTION=0       the CPU time that each call of this export takes first
//
// Each export counts its calls under its own name, such as "cuStreamQuery" or "cuStreamQuery_ptsz". The other
// counters are:
//
//   "kernels"                                    launched, also by graphs
//   "pageable bytes", "pinned bytes"             copied between host and device
//   "spinning waits", "spin ns", "sleeping waits"   of the calls that had to wait
//   "invalidated captures"
//   "stale handles"                              uses of a destroyed object, at which a real driver may crash
//   "calls in host functions"
//   "live streams", "live events", "live pinned bytes", "live device bytes", and "peak ..." of each
//
// At exit, a process adds its counters as a line of JSON to the file that TEST_CUDA_LOG names.
//
// A kernel is any name that its module's image contains. The name decides what the kernel does; see
// tests/cuda/kernels.hpp. An image that starts with "\x7f" "ELF" counts as compiled, and any other as PTX.
// Device addresses cannot be read by the host. A graphics buffer has as many KiB as its OpenGL name says.

#pragma once

// These are weak, so that a program also links and runs with a real driver.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void test_cuda_set(const char* name, long long value);
[[gnu::weak, gnu::visibility("default")]] long long test_cuda_count(const char* name);
}

namespace test_cuda {

inline bool is_in_use() { return test_cuda_count != nullptr; }

inline void set(const char* name, long long value) {
  if (is_in_use()) test_cuda_set(name, value);
}

inline long long count(const char* name) { return is_in_use() ? test_cuda_count(name) : 0; }

}  // namespace test_cuda
