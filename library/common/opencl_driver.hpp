#pragma once

#include <string_view>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/api/info.hpp"
#include "backstall/error.hpp"

// The library's way to OpenCL. Failures throw backstall::Error.
namespace backstall::library {

// The loader is opened at the first call, so that a program without OpenCL does not need one.
const opencl::api::Table& opencl_functions();

// Asking for less may help.
struct OutOfDeviceMemory : Error {
  using Error::Error;
};

void check(cl_int status, std::string_view action);

// Whether the event's command has ended. If so, what it wrote is visible to the host and to other queues.
bool has_completed(const opencl::api::Event& event);

// A queue of either order, used in order.
class OrderedQueue {
 public:
  explicit OrderedQueue(cl_command_queue queue);
  // `queue` if there is one, which must be on this one's device; else a new one.
  [[nodiscard]] OrderedQueue sibling(cl_command_queue queue) const;

  [[nodiscard]] cl_command_queue get() const { return queue_.get(); }
  [[nodiscard]] cl_context context() const { return context_; }
  [[nodiscard]] cl_device_id device() const { return device_; }
  template <class T>
  [[nodiscard]] T device_info(cl_device_info name) const {
    return opencl::api::info<T>(opencl_functions().clGetDeviceInfo, name, device_);
  }

  // The queue, ready for a command that must follow all before it.
  [[nodiscard]] cl_command_queue next() const;
  void flush() const;
  // Sleeps until all its commands have ended, and gives the driver's verdict on them.
  [[nodiscard]] cl_int drain() const noexcept;

  // Drivers allocate at first use. This uses the buffer at once, so that a lack of memory shows here.
  [[nodiscard]] opencl::api::Memory allocate(std::uint64_t bytes) const;

 private:
  opencl::api::Queue queue_;
  cl_context context_;
  cl_device_id device_;
  bool out_of_order_;
};

}  // namespace backstall::library
