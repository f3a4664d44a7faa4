// Asks the driver whether the work that a call waits for has ended.

#pragma once

#include "backends/cuda/fixes/waits/awaited.hpp"
#include "backends/cuda/state/driver_state.hpp"

namespace backstall::cuda::fixes {

// Any other error is about Backstall's own call, and the program must not see it.
bool is_fault_of_work(CUresult result);

// A stream's query covers the same work as its wait, whoever enqueued it. A context has no query, so an event
// of ours takes in all of its work.
class WorkPoll {
 public:
  // The awaited context must be the current one.
  WorkPoll(const api::Table& driver, const DriverState& state, const Awaited& awaited);
  WorkPoll(const WorkPoll&) = delete;
  WorkPoll& operator=(const WorkPoll&) = delete;
  ~WorkPoll();

  // False also if the driver gives an error, or may not be asked just now.
  [[nodiscard]] bool is_pending();
  // An error of the program's work that a poll has met, or CUDA_SUCCESS. The driver may not tell it twice.
  [[nodiscard]] CUresult fault() const { return fault_; }

 private:
  CUresult note(CUresult result);

  const api::Table& driver_;
  const DriverState& state_;
  CUstream stream_;
  CUevent event_;
  CUevent own_event_ = nullptr;
  CUresult fault_ = CUDA_SUCCESS;
};

}  // namespace backstall::cuda::fixes
