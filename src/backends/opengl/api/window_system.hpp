// What Backstall needs from a window system, which is the API that makes OpenGL's contexts.

#pragma once

#include <cstdint>

#include "backends/opengl/api/call.hpp"

namespace backstall::opengl::api {

// Gives the driver's OpenGL function of that name, as eglGetProcAddress does.
using LookUp = void* (*)(const char* name);

struct WindowSystem {
  enum Kind : std::uint8_t { kGlx, kEgl, kWgl, kKindCount };

  static Kind kind_of(Function function) {
    if (name_of(function).starts_with("wgl")) return kWgl;
    return name_of(function).starts_with("egl") ? kEgl : kGlx;
  }

  // Runs `work`, which calls this system, and leaves the error that the program can read as it was.
  template <class Work>
  auto preserving_error(Work&& work) const {  // NOLINT(modernize-use-nodiscard)
    if (save_error == nullptr) return work();
    const struct Restore {
      ~Restore() { restore(error); }
      void (*restore)(int);
      int error;
    } on_return{restore_error, save_error()};
    return work();
  }

  // The context that is current on this thread, or 0.
  [[nodiscard]] Word current_handle() const { return preserving_error(get_current); }

  Kind kind = kGlx;
  LookUp look_up = nullptr;
  Word (*get_current)() = nullptr;
  // Null if the system keeps no error for each thread.
  int (*save_error)() = nullptr;
  void (*restore_error)(int error) = nullptr;
};

// Whether WGL has refused a call that manages contexts. It does not delete one that another thread has
// current.
inline bool wgl_refused(const Call& call, Word result) {
  return result == 0 && WindowSystem::kind_of(call.function) == WindowSystem::kWgl;
}

}  // namespace backstall::opengl::api
