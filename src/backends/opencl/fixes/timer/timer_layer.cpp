#include "backends/opencl/fixes/timer/timer_layer.hpp"

#include <utility>

#include "platform/clock.hpp"
#include "platform/fine_timer.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::fixes {

TimerLayer::System TimerLayer::real_system() {
  const auto request = []() -> std::shared_ptr<void> {
    auto timer = std::make_shared<platform::FineTimer>();
    return *timer ? timer : nullptr;
  };
  return {request, platform::monotonic_time, kSecond};
}

void TimerLayer::set_timer(bool is_fine, const char* reason_if_not) {
  runtime::FixStatus& status = options_.status();
  if (!is_fine) {
    lease_.end();
    if (reason_if_not != nullptr) status.skip(reason_if_not);
  } else if (lease_.renew()) {
    status.threads = 1;
    status.count_action();
  } else if (lease_.was_refused()) {
    status.skip("the system refused a finer timer");
  }
}

// The previous hand-over has ended when the next one begins.
void TimerLayer::before_acquire() {
  const Stage stage = stage_.exchange(Stage::kAcquired);
  if (runtime::disabled()) return lease_.end();
  if (options_.forced) return set_timer(true, nullptr);
  if (stage == Stage::kNone || stage == Stage::kAcquired) return;
  std::unique_lock lock(mutex_);
  const bool is_fine = policy_.next(time_in_hand_over_.exchange(0));
  const char* reason = policy_.pays() ? nullptr
                       : policy_.has_seen_slow_hand_overs()
                           ? "a finer timer was not seen to shorten hand-overs"
                           : "hand-overs are quick";
  lock.unlock();
  set_timer(is_fine, reason);
}

template <api::Function F, class Result, class... Arguments>
Result TimerLayer::call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  if constexpr (F == api::Function::clEnqueueAcquireGLObjects) {
    runtime::catch_all([this] { before_acquire(); });
  } else if constexpr (F == api::Function::clEnqueueReleaseGLObjects) {
    stage_ = Stage::kReleased;
  } else {
    Stage stage = stage_.load(std::memory_order_relaxed);
    if (stage == Stage::kNone || stage == Stage::kAwaited) return real(arguments...);
    if (stage == Stage::kReleased) stage_.compare_exchange_strong(stage, Stage::kAwaited);
  }
  const Nanos start = now_();
  const Result result = real(arguments...);
  time_in_hand_over_ += now_() - start;
  return result;
}

TimerLayer::TimerLayer(api::Table& top, StateTracker& /*tracker*/, FixOptions options, System system)
    : Layer(top),
      options_(std::move(options)),
      now_(std::move(system.now)),
      lease_(std::move(system.request_fine_timer), system.term) {
  api::intercept(top, *this);
}

}  // namespace backstall::opencl::fixes
