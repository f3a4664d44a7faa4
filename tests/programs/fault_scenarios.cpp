// Scenarios that stress Backstall's runtime: many threads, exit handlers and long runs.

#include <atomic>
#include <cstdlib>
#include <thread>

#include "adder.hpp"

namespace scenario {
namespace {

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
  Latch all_started(number(0));
  std::vector<std::jthread> threads(number(0));
  for (unsigned index = 0; index < threads.size(); ++index) {
    threads[index] = std::jthread([&, index] {
      const Adder adder(session, program.get());
      all_started.count_down();
      all_started.wait();
      // One round in some threads is large enough to be staged.
      for (unsigned round = 0; round < number(1); ++round)
        sum += adder.add(round == 3 && index % 16 == 0 ? 8 * kMebibyte : 1024 << index % 4, index + round);
    });
  }
  threads.clear();
  say("sum", sum);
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
