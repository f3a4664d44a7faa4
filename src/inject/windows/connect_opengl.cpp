#include "inject/windows/connect_opengl.hpp"

#include <string_view>

#include "backends/opengl/hooks/hooks.hpp"
#include "backends/opengl/wgl/window_system.hpp"
#include "inject/attach.hpp"
#include "inject/opengl_layers.hpp"
#include "platform/caller_state.hpp"
#include "runtime/runtime.hpp"
#include "settings/debug_log.hpp"

namespace backstall::inject {
namespace {

// False if the calls to the function's library are to go straight to it.
bool attach_to_wgl(const platform::HookedFunction& function) {
  // With only some of a context's calls, Backstall would take wrong objects to be bound.
  if (function.can_be_bypassed) {
    log_line({"OpenGL: not watched, as the program may have got ", function.name, " before Backstall came"});
    return false;
  }
  opengl::ContextLayer* contexts = attach_opengl();
  if (contexts == nullptr) return false;
  [[maybe_unused]] static const bool kAdded =
      (contexts->add_window_system(opengl::wgl::window_system()), true);
  if (opengl::wgl::add_library(function.library))
    log_line({"OpenGL: in front of ", platform::library_containing(function.library.address())});
  return true;
}

void* bind_opengl_function(const platform::HookedFunction& function) noexcept {
  const platform::SavedErrorState saved;
  if (!layers_are_usable()) return function.real;
  bool attached = false;
  runtime::catch_all([&] { attached = attach_to_wgl(function); });
  return attached ? opengl::hook_for(function.name, function.real) : function.real;
}

}  // namespace

// gdi32's SwapBuffers and its functions for pixel formats call opengl32.dll's exports, so they need no hooks.
platform::ExportHooks opengl_hooks() {
  return {.wants_library = [](std::string_view file_name) { return file_name == "opengl32.dll"; },
          .wants_function = opengl::is_watched,
          .bind = bind_opengl_function};
}

}  // namespace backstall::inject
