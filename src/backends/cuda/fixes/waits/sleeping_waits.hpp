// Sleeps until the work that a call would wait for has ended, so that the real call then returns at once.

#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_set>

#include "backends/cuda/api/copy.hpp"
#include "backends/cuda/fixes/waits/full_queue.hpp"
#include "backends/cuda/fixes/waits/sleepers.hpp"
#include "backends/cuda/fixes/waits/work_poll.hpp"
#include "policies/retry_backoff.hpp"
#include "policies/short_waits.hpp"
#include "policies/spin_evidence.hpp"
#include "policies/wait_forecast.hpp"

namespace backstall::cuda::fixes {

// What the fix knows of one thread. It is kept by thread and not by stream, so that a launch takes no lock.
struct ThreadWaits {
  void add_work(std::uint64_t hash) { signature = (signature * 1'000'003 + hash) | 1; }
  // With a streak for each kind of work, many short waits seldom hide a long one for other work.
  policies::ShortWaitStreak& streak() { return short_waits[(signature * 0x9e3779b97f4a7c15ULL) >> 60]; }

  std::uint64_t signature = 0;  // A hash of the work since the thread's last wait; 0 if there was none.
  Nanos end_of_long_wait = 0;   // Of the last one that was long enough to sleep in.
  std::array<policies::ShortWaitStreak, 16> short_waits;
  policies::RetryBackoff hand_overs;
  ThreadLaunches launches;
};

// What the fix knows of the process.
struct ProcessWaits {
  Sleepers sleepers;
  // How many frees were seen to wait for all work in the context. It is negative once one has not.
  std::atomic<int> frees_that_waited{0};
  std::atomic<bool> has_blocking_events{false};

  std::mutex mutex;  // It guards the rest.
  std::unordered_set<CUevent> blocking_events;
  policies::WaitForecaster forecaster;
  policies::SpinEvidence evidence;
  std::optional<policies::Verdict> waits_spin;
};

// Spans one call that may wait. Call one `before` function, make the real call, and pass its result through
// `after`.
class SleepingWait {
 public:
  struct Environment {
    const api::Table& driver;
    const DriverState& state;
    bool forced;
    runtime::PerProcess<ProcessWaits> process;
  };
  SleepingWait(const Environment& environment, ThreadWaits& thread)
      : environment_(environment), driver_(environment.driver), thread_(thread) {}

  void before_wait(const Awaited& awaited) noexcept;
  void before_copy(const api::Copy& copy) noexcept;
  void before_free(CUdeviceptr address) noexcept;
  [[nodiscard]] CUresult after(CUresult result) noexcept;

 private:
  enum class Way : std::uint8_t { kSleep, kLeaveToDriver, kMeasureSpin };

  [[nodiscard]] bool may_act() const;
  [[nodiscard]] bool find_context(Awaited& awaited) const;
  [[nodiscard]] bool driver_sleeps_in(const Awaited& awaited) const;
  [[nodiscard]] Way choose_way(const Awaited& awaited);
  void wait_for(const Awaited& awaited);
  void sleep(const Awaited& awaited);
  void learn_from_driver();

  const Environment& environment_;
  const api::Table& driver_;
  ThreadWaits& thread_;
  std::optional<policies::WaitForecast> forecast_;
  CUresult fault_ = CUDA_SUCCESS;
  // These are set if the real call is measured.
  std::optional<Nanos> start_;
  Nanos own_work_ = 0;
  std::optional<Nanos> cpu_at_start_;
  std::optional<WorkPoll> work_before_free_;
};

}  // namespace backstall::cuda::fixes
