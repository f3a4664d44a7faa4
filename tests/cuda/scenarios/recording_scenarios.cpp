// Scenarios for the recording of launches, streams, events, waits and graphs.

#include <sys/wait.h>
#include <unistd.h>

#include "tests/cuda/scenario.hpp"

namespace scenario::recording {
namespace {

// Unlike Kernels::work, it has a name by which a test can tell it from the other work.
void other_work(const Gpu& gpu, unsigned long long milliseconds, CUstream stream) {
  unsigned long long nanoseconds = milliseconds * 1'000'000;
  void* argument = &nanoseconds;
  check(cuLaunchKernel(gpu.function(kTemplateWork), 1, 1, 1, 1, 1, 1, 0, stream, &argument, nullptr));
}

SCENARIO(launches_of_every_form) {
  CUfunction nothing = gpu.function("nothing");
  check(cuLaunchKernel(nothing, 4, 3, 2, 16, 8, 1, 1024, nullptr, nullptr, nullptr));
  check(cuLaunchKernel_ptsz(nothing, 4, 3, 2, 16, 8, 1, 1024, nullptr, nullptr, nullptr));
  check(cuLaunchCooperativeKernel(nothing, 4, 3, 2, 16, 8, 1, 1024, nullptr, nullptr));
  const CUlaunchConfig config{4, 3, 2, 16, 8, 1, 1024, nullptr, nullptr, 0};
  check(cuLaunchKernelEx(&config, nothing, nullptr, nullptr));

  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  check(cuLibraryLoadData(&library, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  check(cuLibraryGetKernel(&kernel, library, "nothing"));
  check(cuLaunchKernelEx(&config, reinterpret_cast<CUfunction>(kernel), nullptr, nullptr));
  say("synchronised", cuCtxSynchronize());
}

SCENARIO(launch_that_fails) {
  say("too large",
      cuLaunchKernel(gpu.function("nothing"), 1, 1, 1, 4096, 1, 1, 0, nullptr, nullptr, nullptr));
}

// The arguments are the number of launches and the milliseconds of each.
SCENARIO(many_launches) {
  for (std::size_t count = number(0); count > 0; --count) gpu.work(static_cast<double>(number(1)));
  say("synchronised", cuCtxSynchronize());
}

SCENARIO(work_on_threads_and_devices) {
  const Gpu second(1);
  const auto work_on_both = [&] {
    for (const Gpu* each : {static_cast<const Gpu*>(&gpu), &second}) {
      each->make_current();
      each->work(10, CU_STREAM_PER_THREAD);
      each->work(10);
      check(cuCtxSynchronize());
    }
  };
  std::thread(work_on_both).join();
  work_on_both();
  say("done", 1);
}

SCENARIO(waits_of_every_scope) {
  const auto slow = new_stream(CU_STREAM_NON_BLOCKING);
  const auto first = new_stream();
  const auto second = new_stream(CU_STREAM_NON_BLOCKING);
  const auto event = new_event();
  const HostFlag flag;
  gpu.wait_for(flag, slow.get());
  gpu.work(1, first.get());
  check(cuStreamSynchronize(first.get()));
  other_work(gpu, 1, first.get());
  check(cuStreamSynchronize(nullptr));
  gpu.work(1, first.get());
  check(cuEventRecord(event.get(), first.get()));
  check(cuStreamWaitEvent(second.get(), event.get(), 0));
  check(cuEventRecord(event.get(), second.get()));
  check(cuEventSynchronize(event.get()));
  flag.set();
  other_work(gpu, 1, slow.get());
  say("synchronised", cuCtxSynchronize());
}

SCENARIO(polls_and_host_work) {
  const auto event = new_event();
  const HostFlag flag;
  gpu.work(50);
  gpu.wait_for(flag);
  check(cuLaunchHostFunc(
      nullptr, [](void*) { pause(20); }, nullptr));
  check(cuStreamWriteValue32_v2(nullptr, flag.address(), 2, 0));
  check(cuEventRecord(event.get(), nullptr));
  for (int poll = 0; poll < 5000; ++poll) {
    if (cuEventQuery(event.get()) != CUDA_ERROR_NOT_READY) say("ready too early", poll);
  }
  flag.set();
  say("synchronised", cuCtxSynchronize());
}

SCENARIO(stream_is_idle_after_a_download) {
  const Memory device(64);
  std::array<char, 64> host{};
  int busy = 0;
  for (int round = 0; round < 20; ++round) {
    check(cuMemcpyDtoH_v2(host.data(), device.address(), host.size()));
    busy += cuStreamQuery(nullptr) != CUDA_SUCCESS ? 1 : 0;
  }
  say("busy", busy);
}

// With an argument of 1, one of its kernels also runs by itself.
SCENARIO(captured_graph) {
  const auto stream = new_stream();
  const auto side = new_stream();
  const auto event = new_event();
  const Memory memory(64);
  if (number(0) == 1) gpu.work(25, stream.get());
  const auto graph = capture_graph(stream.get(), [&] {
    gpu.work(25, stream.get());
    check(cuEventRecord(event.get(), stream.get()));
    check(cuStreamWaitEvent(side.get(), event.get(), 0));
    other_work(gpu, 100, side.get());
    check(cuMemsetD8Async(memory.address(), 7, memory.size(), side.get()));
    check(cuEventRecord(event.get(), side.get()));
    check(cuStreamWaitEvent(stream.get(), event.get(), 0));
  });
  for (int round = 0; round < 3; ++round) check(cuGraphLaunch(graph.get(), stream.get()));
  say_hash("filled", read_all(memory));
}

Owned<CUgraph> graph_of(const CUDA_KERNEL_NODE_PARAMS& kernel, CUgraphNode& node, CUgraph child = nullptr) {
  CUgraph graph = nullptr;
  check(cuGraphCreate(&graph, 0));
  check(cuGraphAddKernelNode_v2(&node, graph, nullptr, 0, &kernel));
  CUgraphNode child_node = nullptr;
  if (child != nullptr) check(cuGraphAddChildGraphNode(&child_node, graph, &node, 1, child));
  return Owned<CUgraph>(graph);
}

SCENARIO(graph_that_changes) {
  unsigned long long nanoseconds = 0;
  void* argument = &nanoseconds;
  const auto kernel = [&](const char* name) {
    return CUDA_KERNEL_NODE_PARAMS{gpu.function(name), 1, 1, 1, 1, 1, 1, 0, &argument};
  };
  CUgraphNode node = nullptr;
  CUgraphNode unused = nullptr;
  const auto child = graph_of(kernel("nothing"), unused);
  const auto graph = graph_of(kernel("work"), node, child.get());
  CUgraphExec executable = nullptr;
  check(cuGraphInstantiateWithFlags(&executable, graph.get(), 0));
  const Owned<CUgraphExec> owned(executable);
  const auto launch_times = [&](int count) {
    while (count-- > 0) check(cuGraphLaunch(executable, nullptr));
  };
  launch_times(1);
  check(cuGraphNodeSetEnabled(executable, node, 0));
  launch_times(2);
  check(cuGraphNodeSetEnabled(executable, node, 1));
  CUgraphExecUpdateResultInfo result{};
  check(
      cuGraphExecUpdate_v2(executable, graph_of(kernel(kTemplateWork), unused, child.get()).get(), &result));
  launch_times(4);
  const CUDA_KERNEL_NODE_PARAMS again = kernel("work");
  check(cuGraphExecKernelNodeSetParams_v2(executable, node, &again));
  launch_times(8);
  say("synchronised", cuCtxSynchronize());
}

// The recorder has events to poll for as long as the capture is open, and another thread launches meanwhile.
SCENARIO(capture_beside_timed_work) {
  const auto stream = new_stream(CU_STREAM_NON_BLOCKING);
  const auto other = new_stream(CU_STREAM_NON_BLOCKING);
  gpu.work(100, other.get());
  const auto graph = capture_graph(stream.get(), [&] {
    gpu.work(0, stream.get());
    std::thread([&] {
      gpu.make_current();
      other_work(gpu, 1, other.get());
    }).join();
    pause(150);
  });
  say("synchronised", cuCtxSynchronize());
}

SCENARIO(kernel_that_faults) {
  gpu.fail();
  say("wait", cuCtxSynchronize());
  pause(50);
  say("launch", cuLaunchKernel(gpu.function("nothing"), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
}

BARE_SCENARIO(contexts_that_end) {
  for (int round = 0; round < 2; ++round) {
    const Gpu gpu;
    gpu.work(40);
    check(cuCtxSynchronize());
    CUcontext created = nullptr;
    check(cuCtxCreate_v2(&created, 0, 0));
    Kernels().work(40);
    check(cuCtxSynchronize());
    check(cuCtxDestroy_v2(created));
    say("current", current_context() == gpu.context() ? 1 : 0);
  }
  pause(50);
}

SCENARIO(fork_and_exit_with_timed_work) {
  gpu.work(100);
  check(cuCtxSynchronize());
  const HostFlag flag;
  gpu.wait_for(flag);
  if (fork() == 0) {
    say("child", cuStreamSynchronize(nullptr));
    std::exit(0);
  }
  int status = 0;
  wait(&status);
  say("child's status", status);
  flag.set();
  gpu.work(60'000);
  std::exit(0);
}

}  // namespace
}  // namespace scenario::recording
