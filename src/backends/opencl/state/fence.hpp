#pragma once

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/state/ledger.hpp"
#include "policies/backoff.hpp"

namespace backstall::opencl {

// Marks the work that some queues hold now, to tell later whether it has ended.
class Fence {
 public:
  Fence() = default;
  explicit Fence(std::span<const PinnedQueue> queues);
  // Of all busy queues of a context. The ledger must be unlocked.
  static Fence behind_all_work(const ContextState& context);

  // False if a marker could not be placed: it then never passes.
  [[nodiscard]] bool is_valid() const { return valid_; }
  // Never blocks. Tells the ledger what has ended.
  bool passed();
  policies::Observed sleep(const policies::BackoffSchedule& plan);
  bool sleep_until_passed(const policies::BackoffSchedule& plan);

 private:
  struct Mark {
    std::shared_ptr<QueueState> queue;
    std::uint64_t enqueued;
    api::Event marker;
  };
  std::vector<Mark> marks_;
  bool valid_ = true;
};

// Flushes the queues that the events came from, as waiting for them would. False if that is not possible for
// all, or if they are not all of one context. The ledger must be unlocked.
bool flush_queues_of(std::span<const cl_event> events);

// Longer than this, a wait of our own making counts as stuck.
inline constexpr Nanos kLongestOwnWait = 10 * kSecond;

}  // namespace backstall::opencl
