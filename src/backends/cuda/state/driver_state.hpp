// What every layer must know before it calls the driver on its own account: whether a stream is being
// captured, and which contexts end.

#pragma once

#include <atomic>
#include <vector>

#include "backends/cuda/api/table.hpp"
#include "runtime/per_process.hpp"

namespace backstall::cuda {

// For a layer that keeps objects of a context, or facts about one. Both functions run on the program's
// thread, inside runtime::catch_all, while no OwnCalls is granted.
class ContextListener {
 public:
  ContextListener() = default;
  ContextListener(const ContextListener&) = delete;
  ContextListener& operator=(const ContextListener&) = delete;
  virtual ~ContextListener() = default;

  // The context is still usable, and may stay so: only the driver knows which release of a primary context is
  // the last. It need not be current. Unless DriverState::is_capturing, this may call the driver.
  virtual void context_may_end(CUcontext /*context*/) {}
  // Its streams, events, modules and memory are gone. The driver reuses their handles, and the context's own.
  virtual void context_ended(CUcontext context) = 0;
};

class DriverState {
 public:
  explicit DriverState(const api::Table& driver) : driver_(driver) {}

  // Calls through this table pass no layer.
  [[nodiscard]] const api::Table& driver() const { return driver_; }
  // Whether any stream of the process is being captured.
  [[nodiscard]] bool is_capturing() const { return counts_->captures.load(std::memory_order_acquire) > 0; }
  // Asks the driver about one stream, which is allowed during a capture. So it also tells of a capture that
  // an unknown function began. True if the driver gives an error.
  [[nodiscard]] bool may_be_captured(CUstream stream) const;
  // Null if the thread has none.
  [[nodiscard]] CUcontext current_context() const;

  // Call it while the layers are built.
  void add_listener(ContextListener& listener) { listeners_.push_back(&listener); }

 private:
  friend class OwnCalls;
  friend class StateLayer;

  struct Counts {
    std::atomic<int> captures{0};
    // The captures, and the calls that are beginning one or ending a context. A forked child makes its counts
    // anew, and has one more for good if its parent had started the driver.
    std::atomic<int> exclusions{driver_has_started_ ? 1 : 0};
    std::atomic<int> own_calls{0};
  };

  // NVIDIA's driver 580 does not refuse all calls in a forked child, though the contexts are its parent's.
  void note_start_of_driver();
  // Refuses new OwnCalls until allow_own_calls, and waits for those that were granted.
  void exclude_own_calls();
  void allow_own_calls() { --counts_->exclusions; }

  static inline std::atomic<bool> driver_has_started_{false};
  const api::Table& driver_;
  runtime::PerProcess<Counts> counts_;
  std::vector<ContextListener*> listeners_;
};

// Permission for calls that the program did not make. During a capture, a query, a wait or an allocation of
// ours would invalidate it, even from another thread. While a permission lasts, no capture begins and no
// context ends: such a call of the program's waits for it. So hold it around each poll, and never across a
// sleep or a wait for the program's work.
class OwnCalls {
 public:
  explicit OwnCalls(const DriverState& state) : counts_(*state.counts_) {
    ++counts_.own_calls;
    granted_ = counts_.exclusions == 0;
    if (!granted_) --counts_.own_calls;
  }
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls() {
    if (granted_) --counts_.own_calls;
  }

  explicit operator bool() const { return granted_; }

 private:
  DriverState::Counts& counts_;
  bool granted_;
};

}  // namespace backstall::cuda
