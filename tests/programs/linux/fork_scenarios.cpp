// Scenarios that fork.

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

#include "tests/programs/adder.hpp"

namespace scenario {
namespace {

// Makes the calls that are safe in a forked child, which lacks PoCL's threads: queries and a dlopen.
int query_in_child(const Session& session) {
  alarm(20);
  cl_platform_id platform = nullptr;
  const bool answered = clGetPlatformIDs(1, &platform, nullptr) == CL_SUCCESS &&
                        info<cl_uint>(clGetDeviceInfo, session.device(), CL_DEVICE_ADDRESS_BITS) > 0;
  return answered && dlopen("libanl.so.1", RTLD_NOW) != nullptr ? 7 : 1;
}

int status_of_a_child() {
  int status = 0;
  return wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 1000;
}

// Each depth gives a different call stack, so Backstall sees a new call site.
[[gnu::noinline]] void allocate_at_depth(const Session& session, unsigned depth) {
  if (depth > 0) allocate_at_depth(session, depth - 1);
  std::ignore = session.buffer(64);
}

// forks COUNT: forks that many times while other threads are inside calls.
SCENARIO(forks) {
  const auto program = session.build(kAddSource);
  const long long expected = Adder(session, program.get()).add(4096, 1);
  // A new queue makes Backstall inspect the kernel's module. That must be over before the forks, because
  // ThreadSanitizer's dlopen takes a lock that a child would inherit.
  std::ignore = session.new_queue();
  std::atomic<int> wrong = 0;
  std::atomic<bool> done = false;
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (const Adder adder(session, program.get()); !done;) {
        wrong += adder.add(4096, 1) != expected ? 1 : 0;
        allocate_at_depth(session, 40);
      }
    });
  }
  long long statuses = 0;
  for (std::size_t i = 0; i < number(0); ++i) {
    if (fork() == 0) _exit(query_in_child(session));
    statuses += status_of_a_child();
  }
  done = true;
  threads.clear();
  say("statuses", statuses);
  say("wrong sums", wrong);
}

// children COUNT: forks that many children, eight at a time. Each makes calls, and one in 25 then runs a
// program that launches.
SCENARIO(children) {
  long long statuses = 0;
  for (std::size_t i = 0; i < number(0) + 8; ++i) {
    if (i < number(0) && fork() == 0) {
      const int status = query_in_child(session);
      if (i % 25 == 0) execl("/proc/self/exe", "scenarios", "launches", "2", "0", nullptr);
      _exit(status);
    }
    if (i >= 8) statuses += status_of_a_child();
  }
  say("statuses", statuses);
}

// Four threads, a child that only forks, and one that runs `launches 7 0`.
SCENARIO(family) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([] {
      Session own;
      launch(own, 25);
    });
  }
  threads.clear();
  for (const bool executes : {false, true}) {
    if (fork() == 0) {
      for (int i = 0; i < 11; ++i)
        std::ignore = info<cl_uint>(clGetDeviceInfo, session.device(), CL_DEVICE_VENDOR_ID);
      if (executes) execl("/proc/self/exe", "scenarios", "launches", "7", "0", nullptr);
      _exit(0);
    }
    int status = -1;
    wait(&status);
    say("child", status);
  }
  launch(session, 3);
}

}  // namespace
}  // namespace scenario
