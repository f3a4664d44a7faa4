#include "library/common/opencl_driver.hpp"

#include "backends/opencl/device/sleeping_wait.hpp"
#include "library/common/size_text.hpp"
#include "platform/library.hpp"

namespace backstall::library {
namespace {

std::string failure_text(cl_int status, std::string_view action) {
  const std::string_view name = opencl::api::error_name(status);
  return "cannot " + std::string(action) + ": " +
         (name.empty() ? "OpenCL error " + std::to_string(status) : std::string(name));
}

// When a buffer is being allocated, these less specific errors also mean a lack of memory.
void check_allocation(cl_int status, std::uint64_t bytes) {
  const std::string action = "allocate " + size_text(bytes) + " on the device";
  if (status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE)
    throw OutOfDeviceMemory(failure_text(status, action), status);
  check(status, action);
}

}  // namespace

const opencl::api::Table& opencl_functions() {
  static opencl::api::Table table = [] {
    const platform::Library loader = platform::Library::load("libOpenCL.so.1");
    if (!loader) throw Error("cannot open libOpenCL.so.1");
    return opencl::api::table_of(loader);
  }();
  return table;
}

void check(cl_int status, std::string_view action) {
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE)
    throw OutOfDeviceMemory(failure_text(status, action), status);
  if (status != CL_SUCCESS) throw Error(failure_text(status, action), status);
}

bool has_completed(const opencl::api::Event& event) {
  cl_event handle = event.get();
  const cl_int status = opencl::api::execution_status(opencl_functions(), handle);
  if (status > CL_COMPLETE) return false;
  check(status == CL_COMPLETE ? opencl_functions().clWaitForEvents(1, &handle) : status,
        "complete a command");
  return true;
}

OrderedQueue::OrderedQueue(cl_command_queue queue) {
  const opencl::api::Table& cl = opencl_functions();
  check(queue != nullptr ? cl.clRetainCommandQueue(queue) : CL_INVALID_COMMAND_QUEUE, "use the queue");
  queue_ = opencl::api::Queue(cl, queue);
  context_ = opencl::api::info<cl_context>(cl.clGetCommandQueueInfo, CL_QUEUE_CONTEXT, queue);
  device_ = opencl::api::info<cl_device_id>(cl.clGetCommandQueueInfo, CL_QUEUE_DEVICE, queue);
  out_of_order_ =
      (opencl::api::info<cl_command_queue_properties>(cl.clGetCommandQueueInfo, CL_QUEUE_PROPERTIES, queue) &
       CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
}

OrderedQueue OrderedQueue::sibling(cl_command_queue queue) const {
  cl_int status = CL_SUCCESS;
  const opencl::api::Queue made(
      opencl_functions(),
      queue == nullptr ? opencl_functions().clCreateCommandQueue(context_, device_, 0, &status) : nullptr);
  check(status, "create a queue");
  OrderedQueue other(made ? made.get() : queue);
  if (other.context_ != context_ || other.device_ != device_)
    throw Error("the queues are not all on one context and device");
  return other;
}

cl_command_queue OrderedQueue::next() const {
  if (out_of_order_)
    check(opencl_functions().clEnqueueBarrierWithWaitList(get(), 0, nullptr, nullptr), "order commands");
  return get();
}

void OrderedQueue::flush() const { check(opencl_functions().clFlush(get()), "flush a queue"); }

cl_int OrderedQueue::drain() const noexcept {
  const opencl::api::Event marker = opencl::device::flushed_marker(opencl_functions(), get());
  if (!marker) return opencl_functions().clFinish(get());
  cl_event event = marker.get();
  opencl::device::sleep_until_ended(opencl_functions(), {&event, 1}, {});
  return opencl_functions().clWaitForEvents(1, &event);
}

opencl::api::Memory OrderedQueue::allocate(std::uint64_t bytes) const {
  cl_int status = CL_SUCCESS;
  opencl::api::Memory memory(opencl_functions(), opencl_functions().clCreateBuffer(
                                                     context_, CL_MEM_READ_WRITE, bytes, nullptr, &status));
  check_allocation(status, bytes);
  const cl_uchar zero = 0;
  check_allocation(
      opencl_functions().clEnqueueFillBuffer(next(), memory.get(), &zero, 1, 0, 1, 0, nullptr, nullptr),
      bytes);
  return memory;
}

}  // namespace backstall::library
