// Programs with one kind of waste each. With the argument "improved", they follow the finding's advice.

#include <algorithm>
#include <ctime>
#include <thread>

#include "tests/cuda/scenario.hpp"

namespace scenario::wasteful_programs {
namespace {

bool is_improved() { return word(0) == "improved"; }

void compute_on_host(int milliseconds) {
  const std::clock_t end = std::clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
  while (std::clock() < end) continue;
}

SCENARIO(finding_spin_wait) {
  const Owned<CUevent> event = new_event(is_improved() ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT);
  for (int round = 0; round < 6; ++round) {
    gpu.work(25);
    check(cuEventRecord(event.get(), nullptr));
    check(cuEventSynchronize(event.get()));
  }
}

SCENARIO(finding_blocking_free) {
  for (int round = 0; round < 6; ++round) {
    const Memory scratch(kMebibyte, is_improved() ? Memory::kPooled : Memory::kDevice);
    gpu.work(20);
  }
  check(cuCtxSynchronize());
}

SCENARIO(finding_blocking_load) {
  CUmodule module = nullptr;
  if (!is_improved()) gpu.work(400);
  check(cuModuleLoadData(&module, ".entry late"));
  const Owned<CUmodule> owned(module);
  if (is_improved()) gpu.work(400);
  compute_on_host(50);
  check(cuCtxSynchronize());
}

// Each of many threads, one after the other, works on its default stream or on one that it makes and keeps.
SCENARIO(finding_leaked_streams) {
  for (int round = 0; round < 24; ++round) {
    std::thread([&] {
      gpu.make_current();
      CUstream stream = is_improved() ? CU_STREAM_PER_THREAD : new_stream().release();
      gpu.work(0, stream);
      check(cuStreamSynchronize(stream));
    }).join();
  }
}

SCENARIO(finding_blocking_async_copy) {
  const Memory device(4096);
  const Memory host(4096, is_improved() ? Memory::kPinned : Memory::kPageable);
  for (int round = 0; round < 6; ++round) {
    gpu.work(20);
    check(cuMemcpyDtoHAsync_v2(host.data(), device.address(), host.size(), nullptr));
  }
  gpu.work(0);
  check(cuCtxSynchronize());
}

SCENARIO(finding_starved_device) {
  for (int round = 0; round < 24; ++round) {
    gpu.work(5);
    if (!is_improved()) check(cuStreamSynchronize(nullptr));
    compute_on_host(5);
    if (is_improved()) check(cuStreamSynchronize(nullptr));
  }
}

SCENARIO(finding_lockstep) {
  for (int round = 0; round < 600; ++round) {
    gpu.work(0);
    if (!is_improved()) check(cuCtxSynchronize());
  }
  check(cuCtxSynchronize());
}

SCENARIO(finding_tiny_launches) {
  const Owned<CUstream> stream = new_stream();
  const auto step = [&] {
    for (int launch = 0; launch < 100; ++launch) gpu.work(0, stream.get());
  };
  const Owned<CUgraphExec> graph = is_improved() ? capture_graph(stream.get(), step) : nullptr;
  for (int round = 0; round < 20; ++round) graph ? check(cuGraphLaunch(graph.get(), stream.get())) : step();
  check(cuStreamSynchronize(stream.get()));
}

SCENARIO(finding_tiny_reads) {
  const Memory device(4000);
  const Memory host(4000, Memory::kPageable);
  const std::size_t bytes = is_improved() ? host.size() : 4;
  for (std::size_t at = 0; at < host.size(); at += bytes) {
    check(cuMemcpyDtoHAsync_v2(host.data() + at, device.address() + at, bytes, nullptr));
    check(cuStreamSynchronize(nullptr));
  }
}

// The first copy shows what pinned memory can do.
SCENARIO(finding_pageable_upload) {
  const Memory device(4 * kMebibyte);
  const Memory pinned(device.size(), Memory::kPinned);
  const Memory pageable(device.size(), Memory::kPageable);
  for (char round = 0; round < 6; ++round) {
    const Memory& host = round == 0 || is_improved() ? pinned : pageable;
    std::ranges::fill(host.bytes(), round);
    check(cuMemcpyHtoDAsync_v2(device.address(), host.data(), host.size(), nullptr));
    check(cuStreamSynchronize(nullptr));
  }
}

SCENARIO(finding_small_blocks) {
  const unsigned block = is_improved() ? 128 : 1;
  unsigned long long nanoseconds = 50'000'000;
  void* argument = &nanoseconds;
  check(cuLaunchKernel(gpu.function(kTemplateWork), (1 << 20) / block, 1, 1, block, 1, 1, 0, nullptr,
                       &argument, nullptr));
  check(cuCtxSynchronize());
}

// The program goes on after the fault, and so meets its error in many functions.
SCENARIO(finding_fault) {
  is_improved() ? gpu.work(0) : gpu.fail();
  CUdeviceptr address = 0;
  cuCtxSynchronize();
  cuMemAlloc_v2(&address, 64);
  cuMemsetD8_v2(address, 0, 64);
}

// Fills several MiB of a recording, and runs until its input ends.
SCENARIO(graph_service) {
  const Memory kept(8 * kMebibyte);
  const Owned<CUstream> stream = new_stream();
  const Owned<CUgraphExec> graph = capture_graph(stream.get(), [&] {
    for (int launch = 0; launch < 100; ++launch) gpu.work(0, stream.get());
  });
  for (int round = 0; round < 1500; ++round) {
    check(cuGraphLaunch(graph.get(), stream.get()));
    check(cuStreamSynchronize(stream.get()));
  }
  say("launched", 1);
  std::fflush(stdout);
  while (std::getchar() != EOF) continue;
}

}  // namespace
}  // namespace scenario::wasteful_programs
