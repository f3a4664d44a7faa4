// Tells the state tracker of one command: its place in its queue, and the memory objects that it uses.

#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/state/state_tracker.hpp"

namespace backstall::opencl {

class TrackedCommand {
 public:
  // Make it before the call.
  TrackedCommand(const StateTracker& tracker, cl_command_queue queue, cl_kernel kernel,
                 const api::MemoryArguments& memory) noexcept;

  struct Outcome {
    std::uint64_t signature;  // A hash that tells this kind of work from others.
    bool has_ended;
    bool is_gl_interop;  // An acquire or release of GL objects.
    const cl_event* event;
  };
  // Call it after a call that succeeded.
  void commit(const Outcome& outcome) noexcept;

  // Null if the queue is not tracked.
  [[nodiscard]] cl_context context() const { return queue_ ? queue_->context->handle : nullptr; }

 private:
  template <class Visitor>
  void for_each_memory(const LockedState& state, bool call_succeeded, Visitor&& visit) const;

  const StateTracker& tracker_;
  std::shared_ptr<QueueState> queue_;
  std::uint64_t enqueued_before_ = 0;
  api::MemoryArguments memory_;
  std::span<const cl_mem> kernel_arguments_;
  bool arguments_unknown_ = false;
};

}  // namespace backstall::opencl
