// Events of ours in a stream of the program's, which show how much of its work is still queued.

#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/cuda/state/driver_state.hpp"

namespace backstall::cuda::fixes {

// A context's events are reused until they end with it, so that giving one up takes no call to the driver.
struct SpareEvents {
  std::atomic<bool> context_has_ended{false};
  std::mutex mutex;
  std::vector<CUevent> events;
};

// For one thread. The stream's context must be current in each call. After an error, or once the driver may
// not be asked, they are *lost*, and none counts as pending.
class StreamMarkers {
 public:
  StreamMarkers(const api::Table& driver, const DriverState& state, CUstream stream,
                std::shared_ptr<SpareEvents> spare)
      : driver_(driver), state_(state), stream_(stream), spare_(std::move(spare)) {}
  StreamMarkers(const StreamMarkers&) = delete;
  StreamMarkers& operator=(const StreamMarkers&) = delete;
  ~StreamMarkers();

  void add();
  // Polls them, and gives up those that have ended.
  std::size_t count_pending();
  // As of the last poll.
  [[nodiscard]] std::size_t count() const { return events_.size(); }

  [[nodiscard]] bool are_lost() const { return are_lost_; }
  // As for WorkPoll.
  [[nodiscard]] CUresult fault() const { return fault_; }

 private:
  bool may_call_driver(const OwnCalls& permission);
  CUresult note(CUresult result);
  CUevent take_event();
  void give_up_oldest();

  const api::Table& driver_;
  const DriverState& state_;
  CUstream stream_;
  std::shared_ptr<SpareEvents> spare_;
  std::deque<CUevent> events_;
  bool are_lost_ = false;
  CUresult fault_ = CUDA_SUCCESS;
};

}  // namespace backstall::cuda::fixes
