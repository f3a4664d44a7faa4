// Runs one of the program's callbacks inside a CallbackScope.

#pragma once

#include <memory>
#include <new>
#include <tuple>

#include "runtime/threads.hpp"

namespace backstall::runtime {

// The driver must call it once at most.
template <class... Leading>
struct WrappedCallback {
  void (*callback)(Leading..., void*);
  void* user_data;

  static void run(Leading... leading, void* owned) {
    const std::unique_ptr<WrappedCallback> wrapped(static_cast<WrappedCallback*>(owned));
    const CallbackScope inside;
    wrapped->callback(leading..., wrapped->user_data);
  }

  // `register_callback` returns the API's status, which is 0 for success.
  template <class Register>
  static auto set(void (*function)(Leading..., void*), void* data, Register&& register_callback) {
    std::unique_ptr<WrappedCallback> wrapped(
        function != nullptr ? new (std::nothrow) WrappedCallback{function, data} : nullptr);
    if (!wrapped) return register_callback(function, data);
    const auto status = register_callback(run, wrapped.get());
    if (status == 0) std::ignore = wrapped.release();
    return status;
  }
};

}  // namespace backstall::runtime
