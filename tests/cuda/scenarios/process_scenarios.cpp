// Scenarios that inspect their own process: its threads, descriptors, mappings, children and exit.

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "tests/cuda/scenario.hpp"

namespace scenario::process_rules {
namespace {

constexpr std::size_t kStagedSize = 12 * kMebibyte;

// Makes every layer act: a staged upload, a wait that is long enough to sleep in, and a staged download.
std::vector<char> round_trip(const Gpu& gpu) {
  gpu.make_current();
  const Memory device(kStagedSize);
  const std::vector<char> input = pattern(kStagedSize);
  check(cuMemcpyHtoD_v2(device.address(), input.data(), kStagedSize));
  gpu.work(10);
  check(cuStreamSynchronize(nullptr));
  return read_all(device);
}

void launch_many(const Gpu& gpu, std::size_t count) {
  gpu.make_current();
  for (std::size_t i = 0; i < count; ++i) gpu.work(0);
  check(cuCtxSynchronize());
}

void use_every_layer(const Gpu& gpu) {
  launch_many(gpu, kManyRounds);
  round_trip(gpu);
}

SCENARIO(keeps_thread_state) {
  say("changed", thread_state_changed_by([&] { use_every_layer(gpu); }));
  std::jthread([&] {
    say("changed in a new thread", thread_state_changed_by([&] { round_trip(gpu); }));
  }).join();
}

SCENARIO(is_cancelled_in_calls) {
  say("only after", is_cancelled_only_after([&] { use_every_layer(gpu); }) ? 1 : 0);
}

SCENARIO(is_interrupted_in_calls) {
  const std::shared_ptr<void> interruptions = start_interruptions();
  say_hash("bytes", round_trip(gpu));
  say("deliveries", deliveries_of_a_signal());
}

SCENARIO(opens_files_beside_calls) {
  say("surprises", unexpected_descriptors_beside([&] { use_every_layer(gpu); }));
  say("files", open_file_count());
}

SCENARIO(remaps_what_it_downloaded) {
  const Memory device(32 * kMebibyte);
  check(cuMemsetD32_v2(device.address(), 0x01020304, device.size() / 4));
  const auto download = [&](std::span<char> host) {
    check(cuMemcpyDtoH_v2(host.data(), device.address(), host.size()));
    say_hash("bytes", host);
  };
  say("remapped", can_remap_after(device.size(), download) ? 1 : 0);
}

// The test driver's threads end when they are idle, so the process ends with the program's last thread.
BARE_SCENARIO(ends_its_main_thread) {
  static const Gpu kGpu;
  say_hash("bytes", round_trip(kGpu));
  std::thread([main = pthread_self()] {
    pthread_join(main, nullptr);
    say_hash("bytes after the main thread", round_trip(kGpu));
  }).detach();
  pthread_exit(nullptr);
}

// ends_by WAY: the device is still busy, with a kernel that never ends.
SCENARIO(ends_by) {
  say_hash("bytes", round_trip(gpu));
  const HostFlag flag;
  gpu.wait_for(flag);
  end_by(word(0));
}

// The handler is registered before the first call, so it runs after any of Backstall's.
BARE_SCENARIO(calls_from_an_exit_handler) {
  std::atexit([] { say_hash("bytes at exit", round_trip(Gpu())); });
  say_hash("bytes", round_trip(Gpu()));
}

// Every call of a forked child fails. Returns 7 if they do so as they should.
int call_in_child(const Memory& device, std::span<char> host) {
  alarm(20);
  const std::array statuses{cuMemcpyDtoH_v2(host.data(), device.address(), host.size()),
                            cuStreamSynchronize(nullptr), cuCtxSynchronize(), cuMemFree_v2(device.address()),
                            cuDevicePrimaryCtxReset_v2(0)};
  return std::ranges::count(statuses, CUDA_ERROR_NOT_INITIALIZED) == std::ssize(statuses) ? 7 : 1;
}

// forks COUNT: forks that many times while another thread is inside calls.
SCENARIO(forks) {
  const Memory device(kStagedSize);
  const std::vector<char> expected = round_trip(gpu);
  std::vector<char> host(kStagedSize);
  int wrong = 0;
  std::jthread caller([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) wrong += round_trip(gpu) != expected ? 1 : 0;
  });
  long long statuses = 0;
  for (std::size_t i = 0; i < number(0); ++i) {
    if (fork() == 0) _exit(call_in_child(device, host));
    int status = 0;
    statuses += wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 1000;
  }
  caller = {};
  say("statuses", statuses);
  say("wrong results", wrong);
}

// It needs a driver that lets a child wait.
SCENARIO(waits_in_a_forked_child) {
  const auto count_own_calls = [](const char* label) {
    const auto made = [] { return test_cuda::count("cuEventCreate") + test_cuda::count("cuStreamQuery"); };
    const long long before = made();
    check(cuCtxSynchronize());
    check(cuStreamSynchronize(nullptr));
    say(label, made() - before);
  };
  if (fork() == 0) {
    count_own_calls("child");
    _exit(0);
  }
  wait(nullptr);
  count_own_calls("parent");
}

// A child can use the driver if its parent had not initialised it, as the workers of a launcher do.
BARE_SCENARIO(forks_before_its_first_call) {
  int version = 0;
  check(cuDriverGetVersion(&version));
  if (fork() == 0) {
    say_hash("bytes in the child", round_trip(Gpu()));
    std::exit(0);
  }
  wait(nullptr);
  say_hash("bytes", round_trip(Gpu()));
}

}  // namespace
}  // namespace scenario::process_rules
