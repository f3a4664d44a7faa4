// Scenarios that stress Backstall's runtime: many threads, forks, exit handlers and long runs.

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <latch>
#include <numeric>
#include <thread>

#include "scenario.hpp"

namespace scenario {
namespace {

constexpr const char* kAddSource =
    "kernel void add(global char* bytes, char n) { bytes[get_global_id(0)] += n; }";

// Makes a buffer, fills it, launches once, reads it back and releases it. Returns the sum of its bytes.
long long add_on_device(const Session& session, cl_command_queue queue, cl_kernel kernel, std::size_t size,
                        unsigned seed) {
  const std::size_t items = 64;
  const std::vector<char> input = pattern(size, seed);
  const Buffer data = session.buffer(size);
  check(clEnqueueWriteBuffer(queue, data.get(), CL_TRUE, 0, size, input.data(), 0, nullptr, nullptr));
  set_arguments(kernel, data.get(), static_cast<char>(seed % 32));
  cl_event event = nullptr;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &items, 0, nullptr, &event));
  const Event done(event);
  check(clWaitForEvents(1, &event));
  const std::vector<char> output = read_all(queue, data, size);
  return std::accumulate(output.begin(), output.end(), 0LL);
}

// A queue and a kernel for one thread.
class Adder {
 public:
  Adder(const Session& session, cl_program program)
      : session_(session), queue_(session.new_queue()), kernel_(clCreateKernel(program, "add", nullptr)) {}

  [[nodiscard]] long long add(std::size_t size, unsigned seed) const {
    return add_on_device(session_, queue_.get(), kernel_.get(), size, seed);
  }

 private:
  const Session& session_;
  Owned<cl_command_queue> queue_;
  Owned<cl_kernel> kernel_;
};

// sums ROUNDS
SCENARIO(sums) {
  const Adder adder(session, session.build(kAddSource).get());
  long long sum = 0;
  for (unsigned round = 0; round < number(0); ++round) sum += adder.add(256, round);
  say("sum", sum);
}

// threads COUNT ROUNDS
SCENARIO(threads) {
  const auto program = session.build(kAddSource);
  std::atomic<long long> sum = Adder(session, program.get()).add(64, 0);
  std::latch all_started(static_cast<std::ptrdiff_t>(number(0)));
  std::vector<std::jthread> threads(number(0));
  for (unsigned index = 0; index < threads.size(); ++index) {
    threads[index] = std::jthread([&, index] {
      const Adder adder(session, program.get());
      all_started.arrive_and_wait();
      // One round in some threads is large enough to be staged.
      for (unsigned round = 0; round < number(1); ++round)
        sum += adder.add(round == 3 && index % 16 == 0 ? 8 * kMebibyte : 1024 << index % 4, index + round);
    });
  }
  threads.clear();
  say("sum", sum);
}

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

// One exit handler runs before Backstall's own. The other runs after it, when Backstall's threads have
// stopped.
SCENARIO(exit_handlers) {
  static const Session* lasting = &session;
  static cl_program program = session.build(kAddSource).release();
  const auto add_late = [] { say("late sum", Adder(*lasting, program).add(8 * kMebibyte, 2)); };
  std::ignore = Adder(session, program).add(64, 0);
  std::atexit(add_late);
  say("sum", Adder(session, program).add(8 * kMebibyte, 1));
  std::atexit(add_late);
  std::exit(5);
}

// soak SECONDS: creates and releases every kind of object, at a gentle rate.
SCENARIO(soak) {
  const auto program = session.build(kAddSource);
  const Buffer data = session.buffer(sizeof(float));
  const double end = seconds_now() + static_cast<double>(number(0));
  unsigned round = 0;
  for (; seconds_now() < end; ++round) {
    std::jthread([&] {
      const Adder adder(session, program.get());
      for (unsigned i = 0; i < 8; ++i) std::ignore = adder.add(64 + (8 * round + i) % 4096, round);
      if (round % 32 == 0) std::ignore = adder.add(8 * kMebibyte, round);
    }).join();
    std::ignore = session.image(16, 16 + round % 64);
    const Event gate(clCreateUserEvent(session.context(), nullptr));
    check(clSetUserEventStatus(gate.get(), CL_COMPLETE));
    for (int i = 0; i < 20; ++i) session.enqueue_work(data, 0);
    session.enqueue_work(session.buffer(4096), 3);
    check(clFinish(session.queue()));
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
  }
  say("rounds", round);
}

}  // namespace
}  // namespace scenario
