#include "backends/opengl/egl/window_system.hpp"

#include "backends/opengl/egl/error.hpp"

namespace backstall::opengl::egl {

api::WindowSystem window_system_in(const platform::Library& library) {
  return {.kind = api::WindowSystem::kEgl,
          .look_up = reinterpret_cast<api::LookUp>(library.symbol("eglGetProcAddress")),
          .get_current = reinterpret_cast<api::Word (*)()>(library.symbol("eglGetCurrentContext")),
          .save_error = save_error,
          .restore_error = restore_error};
}

}  // namespace backstall::opengl::egl
