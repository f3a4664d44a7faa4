// A shim, which the program loads in place of one of OpenGL's libraries. Each exported function is one jump,
// either to the real function or to Backstall's wrapper for it.

#include <array>

#include "inject/linux/exports.hpp"
#include "inject/linux/shim_jumps.hpp"

#define EXPORT EXPORT_JUMP
#include EXPORTS
#undef EXPORT

extern "C" {
[[gnu::used]] std::array<void*, EXPORT_COUNT> backstall_targets;

#ifdef IS_GLX
// See glx::copy_core_functions.
[[gnu::visibility("default")]] std::array<void*, 256> __GLXGL_CORE_FUNCTIONS;
#endif
}

namespace {

[[gnu::constructor]] void connect() {
#define EXPORT(name) #name "\0"
  constexpr const char* kNames =
#include EXPORTS
      ;
  BackstallGlShim shim{LIBRARY, kNames, backstall_targets.data(), nullptr, 0};
#ifdef IS_GLX
  shim.glx_core_functions = __GLXGL_CORE_FUNCTIONS.data();
  shim.glx_core_bytes = sizeof __GLXGL_CORE_FUNCTIONS;
#endif
  backstall_connect_gl(&shim);
}

[[gnu::destructor]] void close_real_library() { backstall_close(LIBRARY); }

}  // namespace
