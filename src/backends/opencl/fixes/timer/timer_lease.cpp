#include "backends/opencl/fixes/timer/timer_lease.hpp"

#include <system_error>

#include "platform/wait_on_address.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {

bool TimerLease::renew() {
  // Without the thread, nothing would give the timer back when the program stops calling.
  if (was_refused_ || !start_thread()) return false;
  renewed_at_ = platform::monotonic_time();
  is_wanted_ = true;
  apply();
  return is_held_;
}

void TimerLease::end() {
  is_wanted_ = false;
  apply();
}

// A caller that finds another at work leaves its change to that one, who looks again afterwards.
void TimerLease::apply() {
  while ((is_wanted_ && !was_refused_) != is_held_ && !is_changing_.exchange(true)) {
    if (!is_wanted_) {
      timer_.reset();
    } else if (timer_ == nullptr) {
      runtime::catch_all([this] { timer_ = request_(); });
      was_refused_ = timer_ == nullptr;
    }
    is_held_ = timer_ != nullptr;
    is_changing_ = false;
  }
}

bool TimerLease::start_thread() {
  if (is_running_ != 0) return true;
  runtime::watch_this_thread();
  const std::unique_lock lock(thread_mutex_, std::try_to_lock);
  if (!lock || is_running_ != 0 || !thread_.join_within(0)) return false;
  is_running_ = 1;
  try {
    thread_ = platform::BackgroundThread("backstall-timer", [this] { end_when_due(); });
  } catch (const std::system_error&) {
    is_running_ = 0;
    was_refused_ = true;
  }
  return !was_refused_;
}

void TimerLease::stop_thread() {
  // Under the loader's lock the thread cannot end.
  constexpr Nanos kMaxJoinTime = 500 * kMillisecond;
  const std::unique_lock lock(thread_mutex_, std::try_to_lock);
  if (!lock || is_running_.exchange(0) == 0) return;
  end();
  platform::wake_all(is_running_);
  thread_.join_within(kMaxJoinTime);
}

void TimerLease::end_when_due() {
  runtime::mark_own_thread();
  while (is_running_ != 0) {
    platform::sleep_on(is_running_, 1, term_ / 2);
    if (platform::monotonic_time() - renewed_at_ >= term_) end();
  }
}

}  // namespace backstall::opencl::fixes
