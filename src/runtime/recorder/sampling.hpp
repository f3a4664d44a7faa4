// Decides which calls and commands get the measurements that cost time: CPU clocks, stacks, the times of
// quick calls, and device times. It reads no clock itself; its callers tell it the time and what the work
// cost.

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "base/time.hpp"
#include "runtime/recorder/budget.hpp"
#include "trace/format/functions.hpp"

namespace backstall::runtime {

// A call that takes this long may have waited for the device.
inline constexpr Nanos kSlowCall = 50 * kMicrosecond;

// Admits the first calls of each function, so that a rare function is not lost among frequent ones.
template <std::uint16_t kCount>
class FirstCalls {
 public:
  bool admit(trace::FunctionId function) {
    std::uint16_t& seen = seen_[function % seen_.size()];
    if (seen == kCount) return false;
    ++seen;
    return true;
  }

 private:
  std::array<std::uint16_t, trace::kMaxFunctions> seen_{};
};

// A coarse CPU clock tells about a function's waits only once they add up to many of its steps. Until they
// do, this admits each call that follows a long one.
class FirstWaits {
 public:
  [[nodiscard]] bool admit(trace::FunctionId function) const {
    const Slot& slot = slots_[function % slots_.size()];
    return slot.function == function && slot.last_was_long && slot.steps_measured < kStepsWanted;
  }

  void add(trace::FunctionId function, Nanos duration, bool was_measured, Nanos step) {
    Slot& slot = slots_[function % slots_.size()];
    const bool is_long = duration >= step / 16;
    if (slot.function != function && !is_long) return;
    if (slot.function != function) slot = {function};
    slot.last_was_long = is_long;
    if (was_measured) slot.steps_measured += static_cast<float>(duration) / static_cast<float>(step);
  }

 private:
  static constexpr float kStepsWanted = 24;
  struct Slot {
    trace::FunctionId function = trace::kNoFunction;
    bool last_was_long = false;
    float steps_measured = 0;
  };
  std::array<Slot, 61> slots_{};
};

// Decides when a thread reads its CPU clock. That is a system call, which takes from 0.2 to several
// microseconds, depending on the host.
class CpuSampling {
 public:
  // Whether to read the clock before a call that may be slow, and so also after it.
  bool admit_call(trace::FunctionId function, Nanos now) {
    return first_.admit(function) || is_stale(now) || first_waits_.admit(function) || admit_readings(2, now);
  }
  // Only where the clock moves in steps.
  void note_call(trace::FunctionId function, Nanos duration, bool was_measured, Nanos step) {
    first_waits_.add(function, duration, was_measured, step);
  }

  // Whether the latest reading is too old to tell the CPU time of a call that turns out to be slow.
  [[nodiscard]] bool is_stale(Nanos now) const { return now - read_at_ > 2 * long_call(); }

  // Whether to read the clock after a call that had no reading of its own before it.
  bool admit_afterwards(Nanos start, Nanos duration) {
    if (duration >= long_call()) return true;
    return duration >= kSlowCall && start - read_at_ <= 2 * duration && admit_readings(1, start + duration);
  }

  void note_reading(Nanos began, Nanos ended) {
    cost_.learn(ended - began);
    read_at_ = ended;
  }
  [[nodiscard]] Nanos read_at() const { return read_at_; }

 private:
  // A reading costs such a call at most 1%.
  [[nodiscard]] Nanos long_call() const { return std::max(2 * kSlowCall, 100 * cost_.get()); }

  bool admit_readings(Nanos count, Nanos now) {
    if (!budget_.admit(now)) return false;
    budget_.spend(count * cost_.get());
    return true;
  }

  FirstCalls<16> first_;
  FirstWaits first_waits_;
  Budget budget_{200, 2 * kMillisecond};
  RunningCost cost_;
  Nanos read_at_ = -kSecond;
};

// Decides which quick calls are timed. Reading the clock twice takes longer than most of them do.
class QuickCallSampling {
 public:
  bool admit(trace::FunctionId function) {
    if (first_.admit(function) || to_skip_ == 0) return true;
    --to_skip_;
    return false;
  }

  // A call that is not timed reads no clock, so each timed one decides how many to skip after it.
  void note_timed(Nanos now, Nanos cost) {
    constexpr Nanos kMaxSkipped = 60;
    if (to_skip_ > 0) return;
    if (!budget_.admit(now)) to_skip_ = 1 + budget_.random_below(kMaxSkipped);
    budget_.spend(cost);
  }

 private:
  FirstCalls<1000> first_;
  Budget budget_{500, 200 * kMicrosecond};
  Nanos to_skip_ = 0;
};

// Decides which transfers are sampled, where reading their bytes takes a system call.
class TransferSampling {
 public:
  // An upload follows the decision on the download before it, so that a round trip is sampled whole.
  bool admit(bool is_upload, std::uint64_t bytes, Nanos now) {
    if (is_upload && bytes == download_bytes_) {
      download_bytes_ = 0;
      return download_admitted_;
    }
    const bool admitted = budget_.admit(now);
    if (!is_upload) {
      download_bytes_ = bytes;
      download_admitted_ = admitted;
    }
    return admitted;
  }
  void note_sample(Nanos cost) { budget_.spend(cost_.learn(cost)); }

 private:
  Budget budget_{100, 10 * kMillisecond};
  RunningCost cost_;
  std::uint64_t download_bytes_ = 0;
  bool download_admitted_ = false;
};

// What is known of the commands of one kernel, or of one function.
struct CommandHistory {
  std::atomic<Nanos> recent_duration{0};
  std::uint32_t times_timed = 0;
  std::uint32_t stacks_taken = 0;

  void learn(Nanos duration) {
    const Nanos before = recent_duration.load(std::memory_order_relaxed);
    recent_duration.store(before == 0 ? duration : before + (duration - before) / 4,
                          std::memory_order_relaxed);
  }

  // Counts a command in one of the two counters, and tells whether it is among the first few.
  static bool is_among_first(std::uint32_t& counter) {
    constexpr std::uint32_t kFirst = 8;
    if (counter == kFirst) return false;
    ++counter;
    return true;
  }
};

// Decides which commands are timed on the device.
class TimingBudget {
 public:
  // The device's part of the cost of timing a command, which the host cannot measure. On an NVIDIA H200,
  // timing adds about 8 microseconds to a launch, the host's part included.
  static constexpr Nanos kDeviceCost = 4 * kMicrosecond;
  static constexpr Nanos kAlwaysTimed = 500 * kMicrosecond;

  bool admit(CommandHistory& history, Nanos now, Nanos cost) {
    if (history.recent_duration.load(std::memory_order_relaxed) >= kAlwaysTimed) return true;
    if (CommandHistory::is_among_first(history.times_timed)) return true;
    if (!budget_.admit(now)) return false;
    budget_.spend(cost);
    return true;
  }

 private:
  Budget budget_{64, 2 * kMillisecond};
};

// Decides when a thread looks up its stack among those that it knows, and when it walks a new one.
class StackSampling {
 public:
  // For a launch, which needs no stack of its own, as long as some launches from its call site have one.
  bool admit_look_up(Nanos now) { return look_ups_.admit(now); }
  void note_look_up(Nanos cost) { look_ups_.spend(look_up_cost_.learn(cost)); }

  bool admit_walk(trace::FunctionId function, Nanos now) {
    return first_.admit(function) || walks_.admit(now);
  }
  void note_walk(Nanos cost) { walks_.spend(std::min(cost, kMillisecond)); }

 private:
  FirstCalls<8> first_;
  Budget look_ups_{500, kMillisecond};
  RunningCost look_up_cost_;
  Budget walks_{100, 40 * kMillisecond};
};

struct ThreadSampling {
  CpuSampling cpu;
  QuickCallSampling quick_calls;
  StackSampling stacks;
  TransferSampling transfers;
};

}  // namespace backstall::runtime
