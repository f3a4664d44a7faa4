// Scenarios that show how a driver behaves, by which the test libcuda can be compared with a real one.

#include <sys/wait.h>
#include <unistd.h>

#include "tests/cuda/scenario.hpp"

namespace scenario::driver_rules {
namespace {

// Says what `call` returns during a capture of that mode, and then what the end of the capture returns.
void try_in_capture(const Gpu& gpu, const std::string& label, CUstreamCaptureMode mode, bool on_other_thread,
                    const std::function<CUresult(CUstream)>& call, unsigned flags = CU_STREAM_NON_BLOCKING) {
  const auto stream = new_stream(flags);
  check(cuStreamBeginCapture_v2(stream.get(), mode));
  gpu.work(0, stream.get());
  const auto say_call = [&] {
    gpu.make_current();
    say(label.c_str(), call(stream.get()));
  };
  on_other_thread ? std::thread(say_call).join() : say_call();
  CUgraph graph = nullptr;
  say((label + ": end").c_str(), cuStreamEndCapture(stream.get(), &graph));
  const Owned<CUgraph> owned(graph);
}

SCENARIO(capture_rules) {
  const auto other = new_stream(CU_STREAM_NON_BLOCKING);
  const auto earlier = new_event();
  const auto inner = new_event();
  const Memory device(kMebibyte);
  const Memory pageable(kMebibyte, Memory::kPageable);
  check(cuEventRecord(earlier.get(), other.get()));
  check(cuCtxSynchronize());
  float elapsed = 0;
  void* pinned = nullptr;
  CUdeviceptr address = 0;
  const std::vector<std::pair<std::string, std::function<CUresult(CUstream)>>> calls{
      {"query it", cuStreamQuery},
      {"wait for it", cuStreamSynchronize},
      {"query another", [&](CUstream) { return cuStreamQuery(other.get()); }},
      {"wait for another", [&](CUstream) { return cuStreamSynchronize(other.get()); }},
      {"query legacy", [](CUstream) { return cuStreamQuery(nullptr); }},
      {"wait for the context", [](CUstream) { return cuCtxSynchronize(); }},
      {"query an event", [&](CUstream) { return cuEventQuery(earlier.get()); }},
      {"wait for an event", [&](CUstream) { return cuEventSynchronize(earlier.get()); }},
      {"time an event", [&](CUstream) { return cuEventElapsedTime(&elapsed, earlier.get(), earlier.get()); }},
      {"follow an event", [&](CUstream stream) { return cuStreamWaitEvent(stream, earlier.get(), 0); }},
      {"query a captured event",
       [&](CUstream stream) {
         check(cuEventRecord(inner.get(), stream));
         return cuEventQuery(inner.get());
       }},
      {"allocate", [&](CUstream) { return cuMemAlloc_v2(&address, 64); }},
      {"pin", [&](CUstream) { return cuMemHostAlloc(&pinned, 64, 0); }},
      {"copy", [&](CUstream) { return cuMemcpyDtoH_v2(pageable.data(), device.address(), kMebibyte); }},
      {"copy in it",
       [&](CUstream stream) {
         return cuMemcpyHtoDAsync_v2(device.address(), pageable.data(), kMebibyte, stream);
       }},
      {"copy in another", [&](CUstream) {
         return cuMemcpyDtoHAsync_v2(pageable.data(), device.address(), kMebibyte, other.get());
       }}};
  for (const auto& [name, call] : calls) {
    try_in_capture(gpu, "global, " + name, CU_STREAM_CAPTURE_MODE_GLOBAL, false, call);
    try_in_capture(gpu, "global, other thread, " + name, CU_STREAM_CAPTURE_MODE_GLOBAL, true, call);
    try_in_capture(gpu, "local, " + name, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, false, call);
    try_in_capture(gpu, "local, other thread, " + name, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, true, call);
    try_in_capture(gpu, "relaxed, " + name, CU_STREAM_CAPTURE_MODE_RELAXED, false, call);
    try_in_capture(gpu, "relaxed, blocking, " + name, CU_STREAM_CAPTURE_MODE_RELAXED, false, call,
                   CU_STREAM_DEFAULT);
  }
}

// Says whether `call` returned only after a kernel of 50 ms that was launched before it into `stream`.
void say_if_it_waits(const Gpu& gpu, const char* label, CUstream stream,
                     const std::function<CUresult()>& call) {
  const auto start = std::chrono::steady_clock::now();
  gpu.work(50, stream);
  check(call());
  say(label, std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(49) ? 1 : 0);
  check(cuCtxSynchronize());
}

SCENARIO(blocking_rules) {
  constexpr std::size_t kSize = 16 * kMebibyte;
  const Memory device(kSize);
  const Memory pinned(kSize, Memory::kPinned);
  const Memory pageable(kSize, Memory::kPageable);
  const auto owned = new_stream();
  const auto apart = new_stream(CU_STREAM_NON_BLOCKING);
  CUstream stream = owned.get();
  const CUdeviceptr address = device.address();
  const auto waits = [&](const char* label, const std::function<CUresult()>& call) {
    say_if_it_waits(gpu, label, stream, call);
  };
  waits("small upload", [&] { return cuMemcpyHtoD_v2(address, pageable.data(), 64); });
  waits("pinned upload", [&] { return cuMemcpyHtoD_v2(address, pinned.data(), kSize); });
  waits("small async upload", [&] { return cuMemcpyHtoDAsync_v2(address, pageable.data(), 64, stream); });
  waits("large async upload", [&] { return cuMemcpyHtoDAsync_v2(address, pageable.data(), kSize, stream); });
  waits("async download", [&] { return cuMemcpyDtoHAsync_v2(pageable.data(), address, 64, stream); });
  waits("async pinned download", [&] { return cuMemcpyDtoHAsync_v2(pinned.data(), address, kSize, stream); });
  waits("per-thread download", [&] { return cuMemcpyDtoH_v2_ptds(pageable.data(), address, 64); });
  waits("copy on the device", [&] { return cuMemcpyDtoD_v2(address, address + 64, 64); });
  waits("fill", [&] { return cuMemsetD8_v2(address, 0, 64); });
  waits("wait for legacy", [] { return cuStreamSynchronize(nullptr); });
  say_if_it_waits(gpu, "wait for legacy, non-blocking", apart.get(),
                  [] { return cuStreamSynchronize(nullptr); });
  say_if_it_waits(gpu, "wait behind legacy", nullptr, [&] { return cuStreamSynchronize(stream); });
  CUdeviceptr spare = 0;
  waits("allocate", [&] { return cuMemAlloc_v2(&spare, kSize); });
  waits("free", [&] { return cuMemFree_v2(spare); });
}

BARE_SCENARIO(error_rules) {
  CUcontext context = nullptr;
  say("before cuInit", cuCtxGetCurrent(&context));
  check(cuInit(0));
  say("no context", cuStreamQuery(nullptr));
  const Gpu gpu;
  const HostFlag flag;
  const auto stream = new_stream();
  gpu.wait_for(flag, stream.get());
  say("query", cuStreamQuery(stream.get()));
  say("query legacy", cuStreamQuery(nullptr));
  flag.set();
  check(cuCtxSynchronize());
  if (fork() == 0) {
    say("child: wait", cuStreamSynchronize(stream.get()));
    say("child: cuInit", cuInit(0));
    _exit(0);
  }
  wait(nullptr);
  const Memory device(kMebibyte);
  std::vector<char> host(8 * kMebibyte);
  say("past the end", cuMemcpyDtoH_v2(host.data(), device.address(), host.size()));
  say("null", cuMemcpyDtoH_v2(nullptr, device.address(), 64));
  say("nothing", cuMemcpyDtoH_v2(nullptr, 0, 0));
  const auto in_host_function = [](void*) { say("in a host function", cuStreamQuery(nullptr)); };
  check(cuLaunchHostFunc(stream.get(), in_host_function, nullptr));
  gpu.fail(stream.get());
  say("failed", cuStreamSynchronize(stream.get()));
  say("sticky: query", cuStreamQuery(stream.get()));
  say("sticky: copy", cuMemcpyDtoH_v2(host.data(), device.address(), 64));
  CUdevice ordinal = 0;
  say("sticky: device", cuCtxGetDevice(&ordinal));
}

BARE_SCENARIO(context_rules) {
  const PrimaryContext primary;
  unsigned long long before = 0;
  unsigned long long after = 0;
  check(cuCtxGetId(primary.context(), &before));
  check(cuDevicePrimaryCtxReset_v2(0));
  say("still current", current_context() == primary.context() ? 1 : 0);
  say("after a reset", cuStreamSynchronize(nullptr));
  const PrimaryContext again;
  check(cuCtxGetId(again.context(), &after));
  say("same handle", again.context() == primary.context() ? 1 : 0);
  say("same id", before == after ? 1 : 0);
  CUcontext created = nullptr;
  check(cuCtxCreate_v2(&created, 0, 0));
  check(cuCtxDestroy_v2(created));
  say("popped", current_context() == primary.context() ? 1 : 0);
}

}  // namespace
}  // namespace scenario::driver_rules
