#include "backends/cuda/fixes/waits/sleeping_waits.hpp"

#include <utility>

#include "backends/cuda/fixes/waits/hidden_waits.hpp"
#include "policies/wake_cost.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::cuda::fixes {
namespace {

using policies::Verdict;

// A smaller copy takes too little time to spoil the measurement of the wait before it.
constexpr std::size_t kMinLongCopyBytes = std::size_t{128} << 10;
// NVIDIA documents only that a free may wait, so the fix must first see this many do so.
constexpr int kMinFreesThatWaited = 2;
constexpr const char* kTooShort = "the waits are too short to sleep through";
constexpr const char* kOthersAddWork = "other threads add to the work that is waited for";

runtime::FixStatus& waits_status() { return runtime::status_of(Fix::kWaits); }

// Even a copy that takes a page fault for each page moves about a byte in a nanosecond.
Nanos own_work_of(const api::Copy& copy) {
  return copy.bytes() >= kMinLongCopyBytes ? static_cast<Nanos>(copy.bytes()) : 0;
}

// Waits with the same key share a history. Events come and go, so a thread's waits for them have one key.
const void* history_key(const Awaited& awaited, const ThreadWaits& thread) {
  std::uintptr_t key = 2 * static_cast<std::uintptr_t>(awaited.kind) + (awaited.has_own_work() ? 1 : 0);
  for (const void* part : std::initializer_list<const void*>{&thread, awaited.context, awaited.stream})
    key = key * 1'000'003 + reinterpret_cast<std::uintptr_t>(part);
  return reinterpret_cast<const void*>(key);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

bool SleepingWait::may_act() const {
  if (runtime::disabled() || runtime::inside_callback()) return false;
  return !environment_.state.is_capturing() || waits_status().skip("a stream is being captured");
}

// The driver gives the flags of the current context only, and makes events only there.
bool SleepingWait::find_context(Awaited& awaited) const {
  CUcontext current = environment_.state.current_context();
  if (awaited.kind == Awaited::Kind::kEvent) {
    awaited.context = current;
    return awaited.event != nullptr;
  }
  if (current == nullptr) return false;
  if (awaited.kind == Awaited::Kind::kStream &&
      (environment_.state.may_be_captured(awaited.stream) ||
       driver_.cuStreamGetCtx(awaited.stream, &awaited.context) != CUDA_SUCCESS))
    return false;
  if (awaited.context == nullptr) awaited.context = current;
  return awaited.context == current || waits_status().skip("the wait is for another context's work");
}

bool SleepingWait::driver_sleeps_in(const Awaited& awaited) const {
  unsigned flags = 0;
  if (awaited.context != nullptr && driver_.cuCtxGetFlags(&flags) == CUDA_SUCCESS &&
      (flags & CU_CTX_SCHED_BLOCKING_SYNC) != 0)
    return true;
  ProcessWaits& process = *environment_.process;
  if (awaited.event == nullptr || !process.has_blocking_events) return false;
  const std::lock_guard lock(process.mutex);
  return process.blocking_events.contains(awaited.event);
}

auto SleepingWait::choose_way(const Awaited& awaited) -> Way {
  ProcessWaits& process = *environment_.process;
  runtime::FixStatus& status = waits_status();
  std::unique_lock lock(process.mutex);
  if (!process.waits_spin) {
    // NVIDIA documents that waits spin or yield by default, except on Tegra, whose devices are integrated.
    lock.unlock();
    const bool may_sleep = device_may_have(driver_, CU_DEVICE_ATTRIBUTE_INTEGRATED);
    lock.lock();
    process.waits_spin = may_sleep ? Verdict::kUnknown : Verdict::kYes;
  }
  // The CPU time of a call with work of its own tells nothing about its wait, so it could never end a doubt.
  const bool is_assumed_to_spin = awaited.has_own_work() && process.waits_spin == Verdict::kUnknown;
  if (!is_assumed_to_spin &&
      policies::should_sleep(*process.waits_spin, environment_.forced, status) != Verdict::kYes)
    return Way::kMeasureSpin;

  forecast_ = process.forecaster.forecast(history_key(awaited, thread_), thread_.signature, 0);
  if (forecast_->too_short_to_sleep) {
    status.skip(kTooShort);
    // Only polls can time such a call's wait. They do not sleep unless the wait turns out long.
    forecast_->schedule.spin_first = 2 * policies::kMinSleepableWait;
    return awaited.has_own_work() ? Way::kSleep : Way::kLeaveToDriver;
  }
  const Nanos host_time = platform::monotonic_time() - thread_.end_of_long_wait;
  if (forecast_->usual_length > 0 && !policies::is_worth_cold_caches(forecast_->usual_length, host_time))
    forecast_->is_expected_to_pay = false;
  if (!policies::sleeping_pays(process.forecaster.meter_for(*forecast_), environment_.forced, status))
    return Way::kMeasureSpin;
  if (thread_.hand_overs.should_try()) return Way::kSleep;
  status.skip(kOthersAddWork);
  return Way::kLeaveToDriver;
}

void SleepingWait::wait_for(const Awaited& awaited) {
  if (driver_sleeps_in(awaited)) {
    waits_status().skip("the program has asked the driver for waits that sleep");
    thread_.signature = 0;
    return;
  }
  const Way way = choose_way(awaited);
  thread_.signature = 0;
  if (way == Way::kSleep) return sleep(awaited);
  own_work_ = awaited.own_work;
  if (way == Way::kMeasureSpin && !awaited.has_own_work()) cpu_at_start_ = platform::thread_cpu_time();
  start_ = platform::monotonic_time();
}

void SleepingWait::sleep(const Awaited& awaited) {
  ProcessWaits& process = *environment_.process;
  const Sleeper sleeper(process.sleepers, awaited);
  WorkPoll work(driver_, environment_.state, awaited);
  const policies::Observed observed = policies::sleep_until(
      forecast_->schedule, [&] { return sleeper.must_hand_over() || !work.is_pending(); },
      {.sleep_for = Sleeper::sleep_for});
  fault_ = work.fault();
  const bool was_handed_over = sleeper.must_hand_over();
  const bool has_slept = observed.last_seen_pending > forecast_->schedule.spin_first ||
                         (forecast_->schedule.expected > 0 && observed.spared_the_core());
  if (has_slept) {
    waits_status().count_action();
  } else {
    waits_status().skip(was_handed_over ? kOthersAddWork : kTooShort);
  }
  if (has_slept || was_handed_over) thread_.hand_overs.add_attempt(!was_handed_over);
  if (was_handed_over) return;
  const std::lock_guard lock(process.mutex);
  process.forecaster.learn(*forecast_, observed);
}

void SleepingWait::before_wait(const Awaited& awaited) noexcept {
  runtime::catch_all([&] {
    if (Awaited found = awaited; may_act() && find_context(found)) wait_for(found);
  });
}

void SleepingWait::before_copy(const api::Copy& copy) noexcept {
  runtime::catch_all([&] {
    Awaited awaited{.kind = Awaited::Kind::kStream, .stream = copy.stream, .own_work = own_work_of(copy)};
    if (!may_act() || !waits_for_stream(driver_, copy) || !find_context(awaited)) return;
    unsigned flags = 0;
    driver_.cuStreamGetFlags(copy.stream, &flags);
    awaited.follows_legacy_stream = (flags & CU_STREAM_NON_BLOCKING) == 0;
    wait_for(awaited);
  });
}

void SleepingWait::before_free(CUdeviceptr address) noexcept {
  runtime::catch_all([&] {
    Awaited awaited{.kind = Awaited::Kind::kContext, .own_work = kMillisecond};
    const int frees_that_waited = environment_.process->frees_that_waited;
    if (frees_that_waited < 0 || !may_act() || !find_context(awaited) ||
        !is_plain_allocation(driver_, address, awaited.context))
      return;
    if (frees_that_waited >= kMinFreesThatWaited) return wait_for(awaited);
    if (driver_sleeps_in(awaited)) return;
    thread_.signature = 0;
    const bool is_pending = work_before_free_.emplace(driver_, environment_.state, awaited).is_pending();
    fault_ = work_before_free_->fault();
    if (is_pending) start_ = platform::monotonic_time();
  });
}

void SleepingWait::learn_from_driver() {
  const Nanos wall = platform::monotonic_time() - *start_;
  ProcessWaits& process = *environment_.process;
  if (work_before_free_) {
    // The event may show the end of the work a moment after the free has seen it.
    const auto has_ended = [&] { return !work_before_free_->is_pending(); };
    if (!policies::sleep_until({.give_up_after = policies::kMinSleepableWait}, has_ended).ended) {
      process.frees_that_waited = std::numeric_limits<int>::min();
    } else if (wall >= policies::kMinSleepableWait) {
      ++process.frees_that_waited;
    }
    return;
  }
  const bool judges_spin = cpu_at_start_ && wall >= policies::kMinSleepableWait;
  const Nanos cpu = judges_spin ? platform::thread_cpu_time() - *cpu_at_start_ : 0;
  const std::lock_guard lock(process.mutex);
  // A call with work of its own shows only whether its wait has grown, so that sleeping may now pay.
  const Nanos waited = wall - own_work_;
  if (forecast_ && (own_work_ == 0 || waited > forecast_->usual_length))
    process.forecaster.learn(*forecast_, waited);
  if (judges_spin)
    process.waits_spin = process.evidence.add(*process.waits_spin, wall, cpu, [] { return true; });
}

CUresult SleepingWait::after(CUresult result) noexcept {
  if (start_ && result == CUDA_SUCCESS) runtime::catch_all([&] { learn_from_driver(); });
  if (work_before_free_) runtime::catch_all([&] { work_before_free_.reset(); });
  return result == CUDA_SUCCESS ? fault_ : result;
}

}  // namespace backstall::cuda::fixes
