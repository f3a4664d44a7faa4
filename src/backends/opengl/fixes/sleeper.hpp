// Learns whether one context's waits spin and how long they take, and sleeps through them.

#pragma once

#include <cstdint>
#include <optional>

#include "backends/opengl/api/call.hpp"
#include "platform/caller_state.hpp"
#include "policies/backoff.hpp"
#include "policies/cycle_meter.hpp"
#include "policies/spin_evidence.hpp"

namespace backstall::opengl::fixes {

// A `key` stands for a kind of wait. Waits with the same key are expected to take about as long.
class Sleeper {
 public:
  // With `forced`, it sleeps without having seen the driver spin.
  Sleeper(bool forced, const policies::Clock& clock) : forced_(forced), clock_(clock) {}

  // Whether sleeping pays for the next wait with this key. Call it once for each wait.
  [[nodiscard]] bool should_sleep(std::uint64_t key);

  // Polls `done` until it is true, for at most `limit`.
  template <class Done>
  void sleep_until(std::uint64_t key, Nanos limit, const Done& done) {
    const platform::SavedErrorState saved;
    policies::BackoffSchedule schedule = histories_.of(key).schedule(clock_.sleep_resolution());
    schedule.give_up_after = limit;
    learn_from_sleep(key, schedule, policies::sleep_until(schedule, done, clock_));
  }

  // Leaves the wait to the driver, and learns from it.
  template <class DriverWait>
  api::Word measure(std::uint64_t key, const DriverWait& driver_wait) {
    // Reading the CPU time is a system call, which a short wait would notice.
    const std::optional<Nanos> cpu_before = histories_.of(key).too_short_to_sleep(clock_.sleep_resolution())
                                                ? std::nullopt
                                                : std::optional(clock_.thread_cpu_time());
    const Nanos start = clock_.now();
    const api::Word result = driver_wait();
    learn_from_driver_wait(key, clock_.now() - start, cpu_before);
    return result;
  }

  // Sleeps first if that pays. Either way it ends with `driver_wait`, and returns its result.
  template <class Done, class DriverWait>
  api::Word wait(std::uint64_t key, Nanos limit, const Done& done, const DriverWait& driver_wait) {
    if (!should_sleep(key)) return measure(key, driver_wait);
    sleep_until(key, limit, done);
    return driver_wait();
  }

 private:
  void learn_from_sleep(std::uint64_t key, const policies::BackoffSchedule& schedule,
                        const policies::Observed& observed);
  void learn_from_driver_wait(std::uint64_t key, Nanos wall, std::optional<Nanos> cpu_before);

  bool forced_;
  policies::Clock clock_;
  policies::SpinEvidence evidence_;
  policies::Verdict spins_ = policies::Verdict::kUnknown;
  policies::WaitHistories histories_;
  policies::CycleMeters meters_;
};

}  // namespace backstall::opengl::fixes
