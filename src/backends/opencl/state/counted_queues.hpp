// Finds the state of a queue without a lock, for commands that are only counted.

#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "backends/opencl/state/object_states.hpp"

namespace backstall::opencl {

// An entry stays until its queue is released. A caller holds a reference to the queue that it asks for, so
// the entry that it finds cannot change meanwhile.
class CountedQueues {
 public:
  [[nodiscard]] QueueState* find(cl_command_queue handle) const {
    for (std::size_t i = 0; i < kMaxQueues && handle != nullptr; ++i) {
      if (handles_[i].load(std::memory_order_acquire) == handle) return states_[i];
    }
    return nullptr;
  }

  // Call these two with the tracker locked. If the table is full, the queue's commands stay tracked in full.
  void add(QueueState& queue);
  void remove(cl_command_queue handle);

 private:
  static constexpr std::size_t kMaxQueues = 16;

  std::array<std::atomic<cl_command_queue>, kMaxQueues> handles_{};
  std::array<QueueState*, kMaxQueues> states_{};
};

}  // namespace backstall::opencl
