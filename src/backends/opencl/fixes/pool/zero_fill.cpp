#include "backends/opencl/fixes/pool/zero_fill.hpp"

#include "backends/opencl/device/sleeping_wait.hpp"

namespace backstall::opencl::fixes {
namespace {

struct ZeroingQueues {
  std::mutex mutex;
  std::unordered_map<cl_context, std::shared_ptr<api::Queue>> by_context;
};

std::shared_ptr<api::Queue> zeroing_queue(cl_context context, cl_device_id device) {
  auto& queues = runtime::per_process<ZeroingQueues>();
  {
    const std::lock_guard lock(queues.mutex);
    if (const auto found = queues.by_context.find(context); found != queues.by_context.end())
      return found->second;
  }
  const auto made =
      std::make_shared<api::Queue>(driver, driver.clCreateCommandQueue(context, device, 0, nullptr));
  const std::lock_guard lock(queues.mutex);
  return queues.by_context.try_emplace(context, made).first->second;
}

cl_int enqueue_zeros(cl_command_queue queue, cl_mem memory, const api::MemoryShape& shape, cl_event* event) {
  static constexpr std::array<cl_uint, 4> kZeros{};
  if (shape.is_image()) {
    const api::Triple origin{};
    return driver.clEnqueueFillImage(queue, memory, kZeros.data(), origin.data(), shape.extent.data(), 0,
                                     nullptr, event);
  }
  const std::size_t pattern = shape.bytes() % sizeof(cl_uint) == 0 ? sizeof(cl_uint) : 1;
  return driver.clEnqueueFillBuffer(queue, memory, kZeros.data(), pattern, 0, shape.bytes(), 0, nullptr,
                                    event);
}

}  // namespace

bool zero(PooledObject& shelved) {
  UnfinishedFill fill{zeroing_queue(shelved.key.context, shelved.device->handle), api::Event(driver)};
  cl_command_queue queue = fill.queue->get();
  if (queue == nullptr ||
      enqueue_zeros(queue, shelved.memory, shelved.shape, fill.event.receive()) != CL_SUCCESS)
    return false;
  cl_event event = fill.event.get();
  if (driver.clFlush(queue) == CL_SUCCESS &&
      device::sleep_until_ended(driver, {&event, 1}, {.give_up_after = kSecond}).ended) {
    return driver.clWaitForEvents(1, &event) == CL_SUCCESS;
  }
  shelved.unfinished_fill = std::move(fill);
  return false;
}

bool drop_zeroing_queue(cl_context context) {
  auto& queues = runtime::per_process<ZeroingQueues>();
  std::unique_lock lock(queues.mutex);
  const auto dropped = queues.by_context.extract(context);
  lock.unlock();
  return !dropped.empty();
}

}  // namespace backstall::opencl::fixes
