// Scenarios for the fix `transfers`: captures, callbacks, contexts, threads, forks and the memory map.

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "tests/cuda/scenario.hpp"

namespace scenario::transfers_in_process {
namespace {

constexpr std::size_t kSize = 2 * kMebibyte;

bool makes_round_trip(const Memory& device, unsigned seed, CUstream stream = nullptr) {
  const std::vector<char> source = pattern(device.size(), seed);
  std::vector<char> result(source.size());
  check(cuMemcpyHtoDAsync_v2(device.address(), source.data(), source.size(), stream));
  check(cuMemcpyDtoHAsync_v2(result.data(), device.address(), result.size(), stream));
  return result == source;
}

SCENARIO(copies_during_a_capture) {
  const auto captured = new_stream(CU_STREAM_NON_BLOCKING);
  const auto other = new_stream(CU_STREAM_NON_BLOCKING);
  const Memory device(kSize);
  const Memory shown(kSize, Memory::kPinned);
  std::vector<char> host(kSize, 1);
  const auto graph = capture_graph(captured.get(), [&] {
    check(cuMemcpyHtoDAsync_v2(device.address(), host.data(), kSize, captured.get()));
    std::jthread([&] {
      gpu.make_current();
      say("other thread", cuMemcpyHtoDAsync_v2(device.address(), host.data(), kSize, other.get()));
    }).join();
  });
  check(cuCtxSynchronize());
  std::ranges::fill(host, 2);
  check(cuGraphLaunch(graph.get(), nullptr));
  check(cuMemcpyDtoH_v2(shown.data(), device.address(), kSize));
  say("last byte", shown.bytes().back());
}

// Captures begin while another thread's copies wait for a kernel, or move their chunks.
SCENARIO(captures_beside_copies) {
  const auto captured = new_stream(CU_STREAM_NON_BLOCKING);
  const auto other = new_stream(CU_STREAM_NON_BLOCKING);
  const Memory device(2 * kSize);
  std::atomic<int> rounds = 0;
  int equal = 0;
  std::jthread copier([&] {
    gpu.make_current();
    for (; rounds < 8; ++rounds) {
      gpu.work(2, other.get());
      equal += makes_round_trip(device, static_cast<unsigned>(rounds), other.get()) ? 1 : 0;
    }
  });
  for (; rounds < 8; pause(3)) {
    capture_graph(captured.get(), [&] {
      gpu.work(0, captured.get());
      pause(1);
    });
  }
  copier.join();
  say("equal", equal);
}

SCENARIO(copies_in_a_host_function) {
  const Memory device(kSize);
  const std::vector<char> host(kSize);
  std::function<void()> copy = [&] { say("copy", cuMemcpyHtoD_v2(device.address(), host.data(), kSize)); };
  check(cuLaunchHostFunc(
      nullptr, [](void* data) { (*static_cast<decltype(copy)*>(data))(); }, &copy));
  check(cuCtxSynchronize());
}

// It makes 12 copies. A new context may get the handle of the old one, and its memory the ring's address.
BARE_SCENARIO(copies_in_contexts_that_end) {
  check(cuInit(0));
  int equal = 0;
  const auto copy = [&] {
    const Memory pinned(kSize, Memory::kPinned);
    std::ranges::fill(pinned.bytes(), 7);
    const bool is_equal = makes_round_trip(Memory(kSize), static_cast<unsigned>(equal));
    equal += is_equal && std::ranges::count(pinned.bytes(), 7) == kSize ? 1 : 0;
  };
  for (int round = 0; round < 2; ++round) {
    CUcontext context = nullptr;
    check(cuCtxCreate_v2(&context, 0, 0));
    copy();
    check(cuCtxDestroy_v2(context));
    const PrimaryContext released;
    copy();
  }
  for (int round = 0; round < 2; ++round) {
    const PrimaryContext reset;
    copy();
    check(cuDevicePrimaryCtxReset_v2(0));
  }
  say("equal", equal);
}

// Four threads share two devices, if there are two.
SCENARIO(copies_on_several_threads) {
  int devices = 0;
  check(cuDeviceGetCount(&devices));
  const PrimaryContext last(devices - 1);
  std::atomic<int> equal = 0;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (unsigned index = 0; index < 4; ++index) {
    threads.emplace_back([&, index] {
      const PrimaryContext& own = index % 2 == 0 ? static_cast<const PrimaryContext&>(gpu) : last;
      own.make_current();
      const Memory device(kSize);
      for (unsigned round = 0; round < 3; ++round) {
        const bool is_equal = makes_round_trip(device, 4 * round + index, CU_STREAM_PER_THREAD);
        equal += is_equal && current_context() == own.context() ? 1 : 0;
      }
    });
  }
  threads.clear();
  say("equal", equal);
}

// It makes two copies on each device, and then one to the device that is not current.
SCENARIO(copies_on_two_devices) {
  const Memory first(kSize);
  say("first", makes_round_trip(first, 1) ? 1 : 0);
  const PrimaryContext second(1);
  say("second", makes_round_trip(Memory(kSize), 2) ? 1 : 0);
  say("across", makes_round_trip(first, 3) ? 1 : 0);
  say("same context", current_context() == second.context() ? 1 : 0);
}

// Another thread keeps the stream busy, until the download has returned.
SCENARIO(downloads_from_a_stream_that_another_thread_fills) {
  const Memory device(kSize);
  check(cuMemsetD8_v2(device.address(), 3, kSize));
  std::vector<char> host(kSize);
  const HostFlag flag;
  gpu.wait_for(flag);
  const long long markers = test_cuda::count("cuEventRecord");
  std::jthread filler([&] {
    gpu.make_current();
    pause_until([&] { return test_cuda::count("cuEventRecord") > markers; });
    pause(5);
    gpu.work(300);
    flag.set();
  });
  check(cuMemcpyDtoH_v2(host.data(), device.address(), kSize));
  say("filled", std::ranges::count(host, 3) == kSize ? 1 : 0);
}

SCENARIO(copies_around_a_fork) {
  const Memory device(kSize);
  say("before", makes_round_trip(device, 1) ? 1 : 0);
  std::fflush(stdout);
  if (const pid_t child = fork(); child != 0) {
    int status = -1;
    waitpid(child, &status, 0);
    say("child's status", status);
  } else {
    const std::vector<char> host(kSize);
    std::exit(cuMemcpyHtoD_v2(device.address(), host.data(), kSize) == CUDA_SUCCESS ? 1 : 0);
  }
  say("after", makes_round_trip(device, 2) ? 1 : 0);
}

BARE_SCENARIO(ends_its_main_thread_after_a_copy) {
  const Gpu gpu;
  say("equal", makes_round_trip(Memory(kSize), 1) ? 1 : 0);
  pthread_exit(nullptr);
}

SCENARIO(keeps_thread_state_over_copies) {
  const Memory device(kSize);
  std::vector<char> host(kSize);
  const auto download = [&] { check(cuMemcpyDtoH_v2(host.data(), device.address(), kSize)); };
  say("changed", thread_state_changed_by(download));
}

// The kernel's flags for the mapping that starts at the address, such as " rd wr hg ".
std::string flags_of_mapping(const void* start) {
  std::ifstream maps("/proc/self/smaps");
  bool is_found = false;
  for (std::string line; std::getline(maps, line);) {
    is_found =
        is_found || std::strtoull(line.c_str(), nullptr, 16) == reinterpret_cast<std::uintptr_t>(start);
    if (is_found && line.starts_with("VmFlags")) return line;
  }
  return {};
}

// Downloads into all or a part of new mappings, and says which of them prefer huge pages afterwards.
SCENARIO(downloads_into_new_mappings) {
  constexpr std::size_t kBytes = 32 * kMebibyte;
  constexpr std::size_t kPage = 4096;
  const Memory device(kBytes);
  check(cuMemsetD8_v2(device.address(), 3, kBytes));
  for (const std::string kind : {"whole", "part", "refused"}) {
    const std::size_t size = kind == "part" ? 2 * kBytes : kBytes + kPage;
    // The pages at both ends keep the mapping from merging with its neighbours.
    auto* guarded =
        static_cast<char*>(mmap(nullptr, size + 2 * kPage, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    char* start = guarded + kPage;
    mprotect(start, size, PROT_READ | PROT_WRITE);
    if (kind == "refused") madvise(start, size, MADV_NOHUGEPAGE);
    check(cuMemcpyDtoH_v2(start + 64, device.address(), kBytes));
    say((kind + " is filled").c_str(), std::count(start, start + size, 3) == kBytes ? 1 : 0);
    say((kind + " prefers huge pages").c_str(),
        flags_of_mapping(start).find(" hg") != std::string::npos ? 1 : 0);
    void* moved = mremap(start, size, 2 * size, MREMAP_MAYMOVE);
    say((kind + " is remapped").c_str(), munmap(moved, 2 * size) == 0 ? 1 : 0);
  }
}

}  // namespace
}  // namespace scenario::transfers_in_process
