// Keeps the order of calls from different threads.
//
// A thread that sleeps has yet to make its real call. If another thread's call got ahead of that, the wait
// could be for later work too, or meet a destroyed stream, or invalidate a capture. So the other thread first
// has the sleeper *hand over*: wake up and leave the rest of its wait to the driver.

#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>

#include "backends/cuda/api/table.hpp"
#include "backends/cuda/fixes/waits/awaited.hpp"
#include "base/time.hpp"

namespace backstall::cuda::fixes {

class Sleepers {
 public:
  // These two cost a launch one load.
  [[nodiscard]] static bool any() { return count_.load(std::memory_order_relaxed) > 0; }
  [[nodiscard]] static bool any_for_new_work() { return not_on_events_.load(std::memory_order_relaxed) > 0; }

  // Each returns when the threads that it concerns are in the driver, or after 250 ms.
  void hand_over_all();
  void hand_over_for(CUevent event);
  // For the waits that new work in this stream would lengthen.
  void hand_over_for(const api::Table& driver, CUstream stream);

 private:
  friend class Sleeper;

  struct Entry {
    bool is_in_use = false;
    Awaited awaited;
    std::atomic<std::uint32_t> must_hand_over{0};
    Nanos deadline = 0;
  };

  template <class Concerns>
  void hand_over(const Concerns& concerns);

  // A forked child may inherit counts that are too high, which only makes it look at its own entries.
  static inline std::atomic<int> count_{0};
  static inline std::atomic<int> not_on_events_{0};
  std::mutex mutex_;
  // The entries are not on their threads' stacks, as a signal handler may jump out of a sleep.
  std::list<Entry> entries_;
};

// It lives from before the thread's first poll until just before its real call.
class Sleeper {
 public:
  // `awaited` must name its context, unless it is an event.
  Sleeper(Sleepers& sleepers, const Awaited& awaited);
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;
  ~Sleeper();

  [[nodiscard]] bool must_hand_over() const { return entry_->must_hand_over != 0; }
  // For policies::Clock, on a thread that has a Sleeper. A hand-over cuts a long sleep short.
  static void sleep_for(Nanos duration);

 private:
  Sleepers& sleepers_;
  Sleepers::Entry* entry_;
};

}  // namespace backstall::cuda::fixes
