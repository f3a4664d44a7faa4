// How the library calls OpenCL. Failures throw backstall::Error.

#pragma once

#include <string_view>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/info.hpp"
#include "backstall/error.hpp"

namespace backstall::library {

// The loader is opened at the first call, so that a program without OpenCL does not need one.
const opencl::api::Table& opencl_functions();

// An allocation failed, and a plan that needs less memory may succeed.
struct OutOfDeviceMemory : Error {
  using Error::Error;
};

void check(cl_int status, std::string_view action);

// Whether the event's command has ended. If so, what it wrote is visible to the host and to other queues.
bool has_completed(const opencl::api::Event& event);

// Wraps an in-order or out-of-order queue, and runs its commands in order.
class OrderedQueue {
 public:
  explicit OrderedQueue(cl_command_queue queue);
  // Wraps `queue`, which must be on the same context and device. If `queue` is null, creates a new queue
  // there.
  [[nodiscard]] OrderedQueue sibling(cl_command_queue queue) const;

  [[nodiscard]] cl_command_queue get() const { return queue_.get(); }
  [[nodiscard]] cl_context context() const { return context_; }
  [[nodiscard]] cl_device_id device() const { return device_; }
  template <class T>
  [[nodiscard]] T device_info(cl_device_info name) const {
    return opencl::api::info<T>(opencl_functions().clGetDeviceInfo, name, device_);
  }

  // The handle to enqueue the next command with. An out-of-order queue gets a barrier first.
  [[nodiscard]] cl_command_queue next() const;
  void flush() const;
  // Sleeps until all of the queue's commands have ended, and returns the driver's status for them.
  [[nodiscard]] cl_int drain() const noexcept;

  // OpenCL lets a driver delay an allocation until the buffer's first use. This uses the buffer at once, so
  // that a lack of memory is reported here.
  [[nodiscard]] opencl::api::Memory allocate(std::uint64_t bytes) const;

 private:
  opencl::api::Queue queue_;
  cl_context context_;
  cl_device_id device_;
  bool out_of_order_;
};

}  // namespace backstall::library
