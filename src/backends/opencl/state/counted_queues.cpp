#include "backends/opencl/state/counted_queues.hpp"

#include <algorithm>

namespace backstall::opencl {

void CountedQueues::add(QueueState& queue) {
  auto* const unused = std::ranges::find(states_, nullptr);
  if (unused == states_.end() || queue.released || find(queue.handle) != nullptr) return;
  *unused = &queue;
  handles_.at(static_cast<std::size_t>(unused - states_.begin())) = queue.handle;
}

void CountedQueues::remove(cl_command_queue handle) {
  for (std::size_t i = 0; i < kMaxQueues; ++i) {
    if (handles_.at(i) != handle) continue;
    handles_.at(i) = nullptr;
    states_.at(i) = nullptr;
  }
}

}  // namespace backstall::opencl
