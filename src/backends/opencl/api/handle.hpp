// Owning handles of OpenCL objects.

#pragma once

#include <utility>

#include "backends/opencl/api/table.hpp"
#include "platform/caller_state.hpp"

namespace backstall::opencl::api {

// One reference to an OpenCL object, released through the table that made it.
template <class T, auto Release>
class Handle {
 public:
  Handle() = default;
  explicit Handle(const Table& cl, T object = nullptr) : cl_(&cl), object_(object) {}
  Handle(Handle&& other) noexcept : cl_(other.cl_), object_(std::exchange(other.object_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(cl_, other.cl_);
    std::swap(object_, other.object_);
    return *this;
  }
  ~Handle() { reset(); }

  void reset() {
    if (object_ == nullptr) return;
    // A cancellation inside the driver would unwind into a destructor, which ends the process.
    const platform::NoCancellation no_cancellation;
    (cl_->*Release)(std::exchange(object_, nullptr));
  }
  // For a call to write a new object into.
  T* receive() {
    reset();
    return &object_;
  }
  // Hands the reference to the caller.
  T detach() { return std::exchange(object_, nullptr); }
  [[nodiscard]] T get() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  const Table* cl_ = nullptr;
  T object_ = nullptr;
};

using Context = Handle<cl_context, &Table::clReleaseContext>;
using Queue = Handle<cl_command_queue, &Table::clReleaseCommandQueue>;
using Memory = Handle<cl_mem, &Table::clReleaseMemObject>;
using Program = Handle<cl_program, &Table::clReleaseProgram>;
using Kernel = Handle<cl_kernel, &Table::clReleaseKernel>;
using Event = Handle<cl_event, &Table::clReleaseEvent>;

}  // namespace backstall::opencl::api
