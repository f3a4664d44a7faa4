#include "platform/fork_gate.hpp"

#include <pthread.h>

#include <atomic>

#include "platform/clock.hpp"

namespace backstall::platform {
namespace {

std::atomic<int> threads_against_fork{0};
std::atomic<int> threads_in_fork{0};
constinit thread_local bool is_forking = false;

// False if its patience ran out.
bool wait_until_none(const std::atomic<int>& threads, Nanos patience) {
  const Nanos deadline = monotonic_time() + patience;
  while (threads > 0) {
    if (monotonic_time() >= deadline) return false;
    sleep_for(kMillisecond);
  }
  return true;
}

}  // namespace

NoFork::NoFork() {
  do {
    ++threads_against_fork;
    held_ = is_forking || threads_in_fork == 0;
    if (held_) return;
    --threads_against_fork;
  } while (wait_until_none(threads_in_fork, 100 * kMillisecond));
}

NoFork::~NoFork() {
  if (held_) --threads_against_fork;
}

void guard_forks() {
  pthread_atfork(
      [] {
        is_forking = true;
        ++threads_in_fork;
        wait_until_none(threads_against_fork, 5 * kSecond);
      },
      [] {
        is_forking = false;
        --threads_in_fork;
      },
      [] {
        is_forking = false;
        threads_in_fork = threads_against_fork = 0;
      });
}

}  // namespace backstall::platform
