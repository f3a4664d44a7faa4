#pragma once

#include "backends/opencl/state/ledger.hpp"
#include "policies/backoff.hpp"

namespace backstall::opencl::fixes {

// What earlier waits on a queue say about the coming one. Use it with the ledger locked.
class Forecast {
 public:
  // For a command that has `commands_behind` after it.
  Forecast(QueueState& queue, std::uint64_t commands_behind);

  [[nodiscard]] bool too_short_to_sleep() const { return too_short_; }
  // Now and then, where a wait is not measured anyway, to see whether it is still short.
  [[nodiscard]] bool is_due_for_a_check() const { return due_for_check_; }
  [[nodiscard]] const policies::BackoffSchedule& plan() const { return plan_; }

  // These two lock the ledger themselves.
  void learn(Nanos duration) const;
  void learn(const policies::Observed& observed) const;

 private:
  std::uint64_t queue_key_;
  std::uint64_t work_key_;
  policies::BackoffSchedule plan_;
  bool too_short_ = false;
  bool due_for_check_ = false;
};

}  // namespace backstall::opencl::fixes
