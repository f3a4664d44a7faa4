#pragma once

#include <exception>
#include <new>

#include "backends/opencl/api/opencl.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::gl_sharing {

// Ends one of the calls that we answer in the driver's place, with an error code for the program.
struct ClError {
  cl_int code;
};

inline void require(bool holds, cl_int code) {
  if (!holds) throw ClError{code};
}
inline void check(cl_int status) { require(status == CL_SUCCESS, status); }

template <class Work>
cl_int catch_status(Work&& work, const char* file = __builtin_FILE(), int line = __builtin_LINE()) noexcept {
  const platform::SavedErrno saved;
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

// For the calls that return an object, and their error code through a pointer.
template <class Make>
auto catch_into(cl_int* error, Make&& make, const char* file = __builtin_FILE(),
                int line = __builtin_LINE()) noexcept {
  decltype(make()) object = nullptr;
  const cl_int status = catch_status([&] { object = make(); }, file, line);
  if (error != nullptr) *error = status;
  return object;
}

}  // namespace backstall::opencl::gl_sharing
