// Holds a fine timer for as long as it is asked for again and again, and gives it back by itself afterwards.

#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "platform/background_thread.hpp"

namespace backstall::opencl::fixes {

// Any thread may call it. No caller ever waits for another, who may be loading a library.
class TimerLease {
 public:
  // The timer is fine while the result lives, which is null if the system refuses.
  using Request = std::function<std::shared_ptr<void>()>;

  TimerLease(Request request, Nanos term) : request_(std::move(request)), term_(term) {}
  TimerLease(const TimerLease&) = delete;
  TimerLease& operator=(const TimerLease&) = delete;
  ~TimerLease() { stop_thread(); }

  // Makes the timer fine for another term. False if it is not fine now.
  bool renew();
  void end();
  // Also ends the lease. A later one starts the thread again.
  void stop_thread();

  [[nodiscard]] bool was_refused() const { return was_refused_; }

 private:
  void apply();
  bool start_thread();
  void end_when_due();

  Request request_;
  Nanos term_;
  std::atomic<Nanos> renewed_at_{0};
  std::atomic<bool> is_wanted_{false};
  std::atomic<bool> is_held_{false};
  std::atomic<bool> was_refused_{false};
  std::atomic<bool> is_changing_{false};  // Whoever sets it owns `timer_`.
  std::shared_ptr<void> timer_;

  std::mutex thread_mutex_;  // Held while the thread is started or stopped. Nobody waits for it.
  std::atomic<std::uint32_t> is_running_{0};
  platform::BackgroundThread thread_;
};

}  // namespace backstall::opencl::fixes
