// What OpenGL's shims call. It finds the library that a shim replaces, and puts the layers between the two.

#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "backends/opengl/egl/window_system.hpp"
#include "backends/opengl/glx/window_system.hpp"
#include "backends/opengl/hooks/hooks.hpp"
#include "inject/attach.hpp"
#include "inject/linux/exports.hpp"
#include "inject/linux/finalisers.hpp"
#include "inject/linux/real_library.hpp"
#include "inject/opengl_layers.hpp"
#include "platform/caller_state.hpp"
#include "platform/library.hpp"
#include "runtime/runtime.hpp"
#include "settings/debug_log.hpp"

namespace backstall::inject {
namespace {

platform::Library open_library_behind(const BackstallGlShim& shim) {
  // If the program can see the shim's functions, it could have seen those of the real library's dependencies.
  const std::string own_path = platform::library_containing(shim.targets);
  const bool is_global =
      platform::library_containing(platform::Library::already_loaded("").symbol(shim.names)) == own_path;
  RealLibrary found = open_real_library(shim.library, requester_of(shim.library), own_path,
                                        is_global ? platform::Scope::kGlobal : platform::Scope::kLocal);
  if (!found.was_open) finalise_with_shim(shim.library, found.library);
  return std::move(found.library);
}

// All shims of a process share one stack. False if calls are to go straight to the driver.
bool attach_to_window_systems(const platform::Library& real) {
  opengl::ContextLayer* contexts = attach_opengl();
  if (contexts == nullptr) return false;
  contexts->add_window_system(opengl::glx::window_system_in(real));
  contexts->add_window_system(opengl::egl::window_system_in(real));
  return true;
}

// The target of a function that the real library lacks. libglvnd does the same for one that no driver has.
std::uintptr_t do_nothing() { return 0; }

}  // namespace
}  // namespace backstall::inject

void backstall_connect_gl(const BackstallGlShim* shim) noexcept {
  using namespace backstall;
  const platform::SavedErrorState saved;
  inject::init_once();
  platform::Library real;
  runtime::catch_all([&] {
    real = inject::open_library_behind(*shim);
    log_line({"OpenGL: in front of ", real ? platform::library_containing(real.address()) : "no library"});
    if (platform::Library::already_loaded("libGLdispatch.so.0")) opengl::note_libglvnd();
  });
  const bool attached = inject::attach_to_window_systems(real);
  void** target = shim->targets;
  for (const char* name = shim->names; *name != '\0'; name += std::strlen(name) + 1) {
    void* address = real.symbol(name);
    if (address == nullptr) {
      *target++ = reinterpret_cast<void*>(inject::do_nothing);
    } else {
      *target++ = attached ? opengl::hook_for(name, address) : address;
    }
  }
  if (shim->glx_core_functions != nullptr)
    opengl::glx::copy_core_functions(real, shim->glx_core_functions, shim->glx_core_bytes);
}
