#include "backends/opencl/fixes/pool/zero_fill.hpp"

#include <array>
#include <utility>

#include "backends/opencl/device/sleeping_wait.hpp"

namespace backstall::opencl::fixes {
namespace {

cl_int enqueue_zeros(const api::Table& cl, cl_command_queue queue, cl_mem memory,
                     const api::MemoryShape& shape, cl_event* event) {
  static constexpr std::array<cl_uint, 4> kZeros{};
  if (shape.is_image()) {
    const api::Triple origin{};
    return cl.clEnqueueFillImage(queue, memory, kZeros.data(), origin.data(), shape.extent.data(), 0, nullptr,
                                 event);
  }
  const std::size_t pattern = shape.bytes() % sizeof(cl_uint) == 0 ? sizeof(cl_uint) : 1;
  return cl.clEnqueueFillBuffer(queue, memory, kZeros.data(), pattern, 0, shape.bytes(), 0, nullptr, event);
}

}  // namespace

std::shared_ptr<api::Queue> ZeroFiller::queue_for(const api::Table& cl, const Target& target) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = queues_.find(target.context); found != queues_.end()) return found->second;
  }
  const auto made =
      std::make_shared<api::Queue>(cl, cl.clCreateCommandQueue(target.context, target.device, 0, nullptr));
  const std::lock_guard lock(mutex_);
  return queues_.try_emplace(target.context, made).first->second;
}

bool ZeroFiller::fill(const api::Table& cl, const Target& target, UnfinishedFill& unfinished) {
  UnfinishedFill started{queue_for(cl, target), api::Event(cl)};
  cl_command_queue queue = started.queue->get();
  if (queue == nullptr ||
      enqueue_zeros(cl, queue, target.memory, target.shape, started.event.receive()) != CL_SUCCESS)
    return false;
  cl_event event = started.event.get();
  if (cl.clFlush(queue) == CL_SUCCESS &&
      device::sleep_until_ended(cl, {&event, 1}, {.give_up_after = kSecond}).ended)
    return cl.clWaitForEvents(1, &event) == CL_SUCCESS;
  unfinished = std::move(started);
  return false;
}

bool ZeroFiller::release_queue(cl_context context) {
  std::unique_lock lock(mutex_);
  const auto dropped = queues_.extract(context);
  lock.unlock();
  return !dropped.empty();
}

}  // namespace backstall::opencl::fixes
