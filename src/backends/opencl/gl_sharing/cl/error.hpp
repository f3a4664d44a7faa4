// Error handling for the OpenCL calls that the fix answers in the driver's place: code throws an OpenCL error
// code, and the call's handler catches it and returns it.

#pragma once

#include <exception>
#include <new>

#include "backends/opencl/api/opencl.hpp"
#include "platform/caller_state.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::gl_sharing {

// The error code that the program will get.
struct ClError {
  cl_int code;
};

inline void require(bool holds, cl_int code) {
  if (!holds) throw ClError{code};
}
inline void check(cl_int status) { require(status == CL_SUCCESS, status); }

// Runs `work` and returns the error code that it threw, or CL_SUCCESS. Unlike runtime::catch_all, an internal
// error does not disable Backstall, because the program cannot go on without this fix.
template <class Work>
cl_int catch_status(Work&& work, const char* file = __builtin_FILE(), int line = __builtin_LINE()) noexcept {
  const platform::SavedErrorState saved;
  const platform::NoCancellation no_cancellation;
  try {
    work();
    return CL_SUCCESS;
  } catch (const ClError& failure) {
    return failure.code;
  } catch (const std::exception& error) {
    runtime::report_error(error, file, line);
    return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? CL_OUT_OF_HOST_MEMORY
                                                                  : CL_OUT_OF_RESOURCES;
  }
}

// The same for a call that returns an object, and puts its error code into `error`.
template <class Make>
auto catch_into(cl_int* error, Make&& make, const char* file = __builtin_FILE(),
                int line = __builtin_LINE()) noexcept {
  decltype(make()) object = nullptr;
  const cl_int status = catch_status([&] { object = make(); }, file, line);
  if (error != nullptr) *error = status;
  return object;
}

}  // namespace backstall::opencl::gl_sharing
