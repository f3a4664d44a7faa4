// Scenarios for the fix `waits`. The test driver's counters tell how a call waited, so no result depends on
// the machine's speed.

#include "tests/cuda/scenario.hpp"

namespace scenario::waits {
namespace {

enum Way { kDidNotWait, kDriverWaited, kSlept };

long long polls() {
  return test_cuda::count("cuStreamQuery") + test_cuda::count("cuStreamQuery_ptsz") +
         test_cuda::count("cuEventQuery");
}
long long driver_waits() { return test_cuda::count("spinning waits") + test_cuda::count("sleeping waits"); }

// Watches a thread that is about to call the driver.
class Watch {
 public:
  [[nodiscard]] Way wait_for_way(const std::atomic<bool>& has_returned) const {
    pause_until([&] { return has_returned || way() != kDidNotWait; });
    return way();
  }
  [[nodiscard]] Way way() const {
    if (driver_waits() > driver_waits_) return kDriverWaited;
    return polls() >= polls_ + 4 ? kSlept : kDidNotWait;
  }

 private:
  long long polls_ = polls();
  long long driver_waits_ = driver_waits();
};

// Makes `call` while `stream` is busy with a kernel that ends only when it is clear how the call waits.
void try_call(const Gpu& gpu, const std::string& label, CUstream stream,
              const std::function<CUresult()>& call) {
  const HostFlag flag;
  gpu.wait_for(flag, stream);
  const Watch watch;
  std::atomic<bool> has_returned = false;
  Way way = kDidNotWait;
  std::thread watcher([&] {
    way = watch.wait_for_way(has_returned);
    if (way != kDidNotWait) pause(2);
    flag.set();
  });
  const CUresult status = call();
  has_returned = true;
  watcher.join();
  pause_until([&] { return cuStreamQuery(stream) != CUDA_ERROR_NOT_READY; });
  say(label.c_str(), way);
  say((label + ": status").c_str(), status);
}

CUresult wait_by_event(CUstream stream, unsigned flags = CU_EVENT_DEFAULT) {
  const auto event = new_event(flags);
  check(cuEventRecord(event.get(), stream));
  return cuEventSynchronize(event.get());
}

SCENARIO(waits_by_each_call) {
  const auto owned = new_stream(CU_STREAM_NON_BLOCKING);
  const auto blocking = new_stream();
  CUstream stream = owned.get();
  const auto wait_for_legacy = [] { return cuStreamSynchronize(nullptr); };
  const auto wait_for_per_thread = [] { return cuStreamSynchronize_ptsz(nullptr); };
  try_call(gpu, "stream", stream, [&] { return cuStreamSynchronize(stream); });
  try_call(gpu, "event", stream, [&] { return wait_by_event(stream); });
  try_call(gpu, "blocking event", stream, [&] { return wait_by_event(stream, CU_EVENT_BLOCKING_SYNC); });
  try_call(gpu, "event after a blocking one", stream, [&] { return wait_by_event(stream); });
  try_call(gpu, "context", stream, cuCtxSynchronize);
  try_call(gpu, "context by handle", stream, [&] { return cuCtxSynchronize_v2(gpu.context()); });
  try_call(gpu, "context behind legacy", nullptr, cuCtxSynchronize);
  try_call(gpu, "legacy behind blocking", blocking.get(), wait_for_legacy);
  try_call(gpu, "legacy behind non-blocking", stream, wait_for_legacy);
  try_call(gpu, "per-thread", CU_STREAM_PER_THREAD, wait_for_per_thread);
  try_call(gpu, "per-thread behind blocking", blocking.get(), wait_for_per_thread);
  try_call(gpu, "null event", stream, [] { return cuEventSynchronize(nullptr); });
  say("live events", test_cuda::count("live events"));
  say("same context", current_context() == gpu.context() ? 1 : 0);
}

SCENARIO(waits_hidden_in_calls) {
  const auto blocking = new_stream();
  const Memory device(kMebibyte);
  const Memory pageable(kMebibyte, Memory::kPageable);
  const Memory pinned(kMebibyte, Memory::kPinned);
  const Memory managed(kMebibyte, Memory::kManaged);
  const CUdeviceptr at = device.address();
  const auto behind_legacy = [&](const char* label, const std::function<CUresult()>& call) {
    try_call(gpu, label, nullptr, call);
  };
  behind_legacy("download", [&] { return cuMemcpyDtoH_v2(pinned.data(), at, 4); });
  behind_legacy("long download", [&] { return cuMemcpyDtoH_v2(pageable.data(), at, kMebibyte); });
  behind_legacy("upload", [&] { return cuMemcpyHtoD_v2(at, pageable.data(), kMebibyte); });
  behind_legacy("async download", [&] { return cuMemcpyDtoHAsync_v2(pageable.data(), at, 4, nullptr); });
  behind_legacy("async by pointers", [&] { return cuMemcpyAsync(pageable.address(), at, 4, nullptr); });
  CUDA_MEMCPY2D rows{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                     .srcDevice = at,
                     .srcPitch = 64,
                     .dstMemoryType = CU_MEMORYTYPE_HOST,
                     .dstHost = pageable.data(),
                     .dstPitch = 32,
                     .WidthInBytes = 32,
                     .Height = 8};
  behind_legacy("rows", [&] { return cuMemcpy2D_v2(&rows); });
  behind_legacy("to managed", [&] { return cuMemcpyDtoH_v2(managed.data(), at, 4); });

  behind_legacy("async to pinned", [&] { return cuMemcpyDtoHAsync_v2(pinned.data(), at, 4, nullptr); });
  behind_legacy("async upload", [&] { return cuMemcpyHtoDAsync_v2(at, pageable.data(), 4, nullptr); });
  behind_legacy("on the device", [&] { return cuMemcpy(at, at + 4, 4); });
  behind_legacy("no bytes", [&] { return cuMemcpyDtoH_v2(pageable.data(), at, 0); });
  behind_legacy("past the end", [&] { return cuMemcpyDtoH_v2(pageable.data(), at + kMebibyte - 2, 4); });
  behind_legacy("to null", [&] { return cuMemcpyDtoH_v2(nullptr, at, 4); });
  rows.dstPitch = 16;
  behind_legacy("bad pitch", [&] { return cuMemcpy2D_v2(&rows); });
  CUdeviceptr address = 0;
  for (const char* label : {"first free", "second free", "third free"}) {
    check(cuMemAlloc_v2(&address, 64));
    behind_legacy(label, [&] { return cuMemFree_v2(address); });
  }
  behind_legacy("invalid free", [&] { return cuMemFree_v2(at + 4); });
  check(cuMemAllocAsync(&address, 64, nullptr));
  behind_legacy("pooled free", [&] { return cuMemFree_v2(address); });
}

BARE_SCENARIO(waits_with_blocking_flag) {
  check(cuInit(0));
  check(cuDevicePrimaryCtxSetFlags_v2(0, CU_CTX_SCHED_BLOCKING_SYNC));
  const Gpu gpu;
  try_call(gpu, "stream", nullptr, [] { return cuStreamSynchronize(nullptr); });
  try_call(gpu, "context", nullptr, cuCtxSynchronize);
}

// The word says how to wait. The number is 1 if the work fails.
SCENARIO(waits_for_status) {
  const Memory device(4);
  int value = 0;
  gpu.work(5);
  if (number(1) == 1) gpu.fail();
  if (word(0) == "stream") say("status", cuStreamSynchronize(nullptr));
  if (word(0) == "context") say("status", cuCtxSynchronize());
  if (word(0) == "copy") say("status", cuMemcpyDtoH_v2(&value, device.address(), sizeof value));
}

// While another thread waits for a stream or an event, this one does what the word says.
SCENARIO(waits_beside_a_thread) {
  auto stream = new_stream(CU_STREAM_NON_BLOCKING);
  const auto other = new_stream(CU_STREAM_NON_BLOCKING);
  auto event = new_event();
  const HostFlag first;
  const HostFlag later;
  const std::string& action = word(0);
  gpu.wait_for(first, stream.get());
  check(cuEventRecord(event.get(), stream.get()));

  const Watch watch;
  std::atomic<bool> has_returned = false;
  std::thread waiter([&, awaited_stream = stream.get(), awaited_event = event.get()] {
    gpu.make_current();
    say("status", action.ends_with("event")     ? cuEventSynchronize(awaited_event)
                  : action.ends_with("context") ? cuCtxSynchronize()
                                                : cuStreamSynchronize(awaited_stream));
    has_returned = true;
  });
  say("way before", watch.wait_for_way(has_returned));
  if (action == "capture") check(cuStreamBeginCapture_v2(other.get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
  if (action == "launch" || action == "record_event") gpu.wait_for(later, stream.get());
  if (action == "launch_elsewhere" || action == "launch_in_context") gpu.wait_for(later, other.get());
  if (action == "record_event") check(cuEventRecord(event.get(), stream.get()));
  if (action == "destroy_event") event.reset();
  if (action == "destroy_stream") stream.reset();
  say("way after", watch.way());
  first.set();
  pause_until([&] { return has_returned.load(); });
  say("returned", has_returned ? 1 : 0);
  later.set();
  waiter.join();
  if (action == "capture") {
    CUgraph graph = nullptr;
    check(cuStreamEndCapture(other.get(), &graph));
    cuGraphDestroy(graph);
  }
  check(cuCtxSynchronize());
}

SCENARIO(waits_where_polls_are_forbidden) {
  const auto captured = new_stream(CU_STREAM_NON_BLOCKING);
  const auto stream = new_stream(CU_STREAM_NON_BLOCKING);
  gpu.work(5, stream.get());
  capture_graph(
      captured.get(), [&] { say("in a capture", cuStreamSynchronize(stream.get())); },
      CU_STREAM_CAPTURE_MODE_RELAXED);
  std::atomic<bool> has_run = false;
  const auto wait_in_callback = [](void* data) {
    say("in a callback", cuEventSynchronize(nullptr) != CUDA_SUCCESS && cuCtxSynchronize() != CUDA_SUCCESS);
    *static_cast<std::atomic<bool>*>(data) = true;
  };
  check(cuLaunchHostFunc(stream.get(), wait_in_callback, &has_run));
  pause_until([&] { return has_run.load(); });
  say("polls", polls());
}

SCENARIO(waits_keep_thread_state) {
  const auto work_and_wait = [&] {
    gpu.make_current();
    gpu.work(20);
    check(cuCtxSynchronize());
  };
  say("changed", thread_state_changed_by(work_and_wait));
  say("cancelled after", is_cancelled_only_after(work_and_wait) ? 1 : 0);
  const auto interruptions = start_interruptions();
  work_and_wait();
  say("after signals", cuStreamQuery(nullptr));
}

// Waits for kernels of that many microseconds until 32 waits in a row have made no poll.
SCENARIO(waits_until_left_alone) {
  int in_a_row = 0;
  for (int round = 0; round < 3000 && in_a_row < 32; ++round) {
    const long long before = polls();
    gpu.work(static_cast<double>(number(0)) / 1000);
    check(cuCtxSynchronize());
    in_a_row = polls() == before ? in_a_row + 1 : 0;
  }
  say("polled at first", polls() > 0 ? 1 : 0);
  say("left alone", in_a_row == 32 ? 1 : 0);
}

// The markers that the fix keeps in a full queue are the only events of the scenarios below.
long long markers() { return test_cuda::count("cuEventRecord"); }

// As in a framework's warm-up, the first download hardly waits. The later ones wait for long.
SCENARIO(waits_that_grow_in_a_download) {
  const Memory device(kMebibyte / 4);
  const Memory host(kMebibyte / 4, Memory::kPageable);
  int slept = 0;
  for (int round = 0; round < 8; ++round) {
    pause(3);
    gpu.work(round == 0 ? 2 : 60);
    const long long before = polls();
    check(cuMemcpyDtoH_v2(host.data(), device.address(), host.size()));
    if (round > 0 && polls() > before) ++slept;
  }
  say("slept", slept);
}

// Launches long and short kernels until a launch has slept, and says whether one has. Only a sleep polls so
// often in one launch.
bool launch_until_asleep(const Gpu& gpu, int max_launches, CUstream stream = nullptr) {
  for (int launch = 0; launch < max_launches; ++launch) {
    const long long before = polls();
    const long long markers_before = markers();
    gpu.work(launch % 4 == 0 ? 0.4 : 0.002, stream);
    if (polls() >= before + 5 && markers() == markers_before) return true;
  }
  return false;
}
constexpr int kPlentyOfLaunches = 100'000;

SCENARIO(waits_in_a_full_queue) {
  const auto stream = new_stream(CU_STREAM_NON_BLOCKING);
  say("slept", launch_until_asleep(gpu, static_cast<int>(number(0)), stream.get()) ? 1 : 0);
  say("markers", markers());
}

// Once a launch has slept, it does what the word says, and launches on.
SCENARIO(waits_after_a_full_queue) {
  const auto stream = new_stream(CU_STREAM_NON_BLOCKING);
  const HostFlag flag;
  say("slept", launch_until_asleep(gpu, kPlentyOfLaunches, stream.get()) ? 1 : 0);
  const auto launch_on = [&] { launch_until_asleep(gpu, 300, stream.get()); };
  if (word(0) == "capture") {
    const long long before = polls() + markers();
    capture_graph(stream.get(), launch_on);
    say("own calls", polls() + markers() - before);
  } else if (word(0) == "host") {
    // The queue is now full for the fix, which sleeps, and never for the driver.
    gpu.wait_for(flag, stream.get());
    test_cuda::set("queue_depth", 1 << 20);
    test_cuda::set("delay_us_cuLaunchKernel", 60);
    for (int launch = 0; launch < 2000; ++launch) gpu.work(0, stream.get());
    flag.set();
  } else {
    test_cuda::set("fail_cuEventQuery", static_cast<long long>(number(1)));
    CUresult status = CUDA_SUCCESS;
    for (int launch = 0; launch < 300 && status == CUDA_SUCCESS; ++launch)
      status = cuLaunchKernel(gpu.function("nothing"), 1, 1, 1, 1, 1, 1, 0, stream.get(), nullptr, nullptr);
    say("status", status);
  }
}

BARE_SCENARIO(waits_in_full_queues_of_two_contexts) {
  for (const char* label : {"slept first", "slept next"}) {
    const Gpu gpu;
    say(label, launch_until_asleep(gpu, kPlentyOfLaunches) ? 1 : 0);
  }
}

SCENARIO(waits_after_slow_launches) {
  for (int launch = 0; launch < 8192; ++launch) gpu.work(0);
  say("markers", markers());
}

}  // namespace
}  // namespace scenario::waits
