#include "platform/linux/fork_gate.hpp"

#include <pthread.h>

#include <atomic>

#include "platform/clock.hpp"

namespace backstall::platform {
namespace {

std::atomic<int> threads_delaying_forks{0};
std::atomic<int> threads_in_fork{0};
constinit thread_local bool is_forking = false;

// False if the count is still above 0 after `limit`.
bool wait_until_none(const std::atomic<int>& threads, Nanos limit) {
  const Nanos deadline = monotonic_time() + limit;
  while (threads > 0) {
    if (monotonic_time() >= deadline) return false;
    sleep_for(kMillisecond);
  }
  return true;
}

}  // namespace

NoFork::NoFork() {
  do {
    ++threads_delaying_forks;
    held_ = is_forking || threads_in_fork == 0;
    if (held_) return;
    --threads_delaying_forks;
  } while (wait_until_none(threads_in_fork, 100 * kMillisecond));
}

NoFork::~NoFork() {
  if (held_) --threads_delaying_forks;
}

void install_fork_gate() {
  pthread_atfork(
      [] {
        is_forking = true;
        ++threads_in_fork;
        wait_until_none(threads_delaying_forks, 5 * kSecond);
      },
      [] {
        is_forking = false;
        --threads_in_fork;
      },
      [] {
        is_forking = false;
        threads_in_fork = threads_delaying_forks = 0;
      });
}

}  // namespace backstall::platform
