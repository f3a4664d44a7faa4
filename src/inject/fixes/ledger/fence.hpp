#pragma once

#include "api/handle.hpp"
#include "device/nap_plan.hpp"
#include "inject/fixes/ledger/ledger.hpp"

namespace backstall::inject::fixes {

// Marks the work that some queues hold now, to tell later whether it has ended.
class Fence {
 public:
  Fence() = default;
  explicit Fence(std::span<const PinnedQueue> queues);
  // Of all busy queues of a context. The ledger must be unlocked.
  static Fence behind_all_work(const ContextBook& context);

  // False if a marker could not be placed: it then never passes.
  [[nodiscard]] bool sound() const { return sound_; }
  // Never blocks. Tells the ledger what has ended.
  bool passed();
  device::Observed sleep(const device::BackoffSchedule& plan);
  bool sleep_until_passed(const device::BackoffSchedule& plan);

 private:
  struct Mark {
    std::shared_ptr<QueueBook> queue;
    std::uint64_t enqueued;
    api::Event marker;
  };
  std::vector<Mark> marks_;
  bool sound_ = true;
};

// Flushes the queues that the events came from, as waiting for them would. False if that is not possible for
// all, or if they are not all of one context. The ledger must be unlocked.
bool flush_queues_of(std::span<const cl_event> events);

// Longer than this, a wait of our own making counts as stuck.
inline constexpr Nanos kLongestOwnWait = 10 * kSecond;

}  // namespace backstall::inject::fixes
