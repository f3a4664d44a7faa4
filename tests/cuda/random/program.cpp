// Seeded random CUDA programs. Usage: cuda-random-program random_programs FIRST_SEED COUNT

#include "worker.hpp"

namespace scenario {
namespace {

void run_workers(std::size_t seed, CUcontext context, std::mt19937& random) {
  std::vector<std::vector<std::string>> results(random() % 2 == 0 ? 1 : 2 + random() % 2);
  RandomProgram program{context, results.size() == 1};
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::vector<std::string>& lines : results)
      threads.emplace_back([&, worker_seed = random()] { lines = RandomWorker(program, worker_seed).run(); });
  }
  for (std::size_t thread = 0; thread < results.size(); ++thread) {
    for (const std::string& line : results[thread])
      std::printf("seed %zu thread %zu %s\n", seed, thread, line.c_str());
  }
  // The context ends with work in it.
  program.kernels.work(1);
}

// Each program has a new context, so that Backstall must give up what it holds in the old one.
void run_program(std::size_t seed) {
  std::mt19937 random(seed);
  int device_count = 0;
  check(cuDeviceGetCount(&device_count));
  const auto device = static_cast<CUdevice>(random() % device_count);
  const unsigned flags = random() % 4 == 0 ? CU_CTX_SCHED_BLOCKING_SYNC : 0;
  if (random() % 3 == 0) {
    CUcontext context = nullptr;
    check(cuCtxCreate_v2(&context, flags, device));
    run_workers(seed, context, random);
    say("destroyed", cuCtxDestroy_v2(context));
  } else {
    check(cuDevicePrimaryCtxSetFlags_v2(device, flags));
    const PrimaryContext primary(device);
    run_workers(seed, primary.context(), random);
    if (random() % 2 == 0) say("reset", cuDevicePrimaryCtxReset_v2(device));
    check(cuCtxSetCurrent(nullptr));
  }
  unsigned flags_now = 0;
  int is_active = 0;
  check(cuDevicePrimaryCtxGetState(device, &flags_now, &is_active));
  say("the primary context is active", is_active);
  say("a context is current", current_context() != nullptr ? 1 : 0);
  say("open files", open_file_count());
  say("stale handles", test_cuda::count("stale handles"));
}

// It comes last, because a real driver is of no more use to the process afterwards.
void fail_on_the_device(std::size_t way) {
  const Gpu gpu;
  const Memory device(kSizes.back());
  std::vector<char> host(device.size());
  gpu.work(20);
  gpu.fail();
  say("first error",
      way == 0 ? cuMemcpyDtoH_v2(host.data(), device.address(), host.size()) : cuStreamSynchronize(nullptr));
  say("sticky error", cuMemcpyHtoD_v2(device.address(), host.data(), host.size()));
}

BARE_SCENARIO(random_programs) {
  const std::size_t end = number(0) + number(1);
  check(cuInit(0));
  for (std::size_t seed = number(0); seed < end; ++seed) run_program(seed);
  if (end % 4 < 2) fail_on_the_device(end % 4);
  end_by(ways_to_end().at(end % ways_to_end().size()));
}

}  // namespace
}  // namespace scenario
