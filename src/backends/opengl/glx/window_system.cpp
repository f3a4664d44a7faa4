#include "backends/opengl/glx/window_system.hpp"

#include <algorithm>
#include <cstring>

#include "platform/linux/dynamic_linker.hpp"

namespace backstall::opengl::glx {

api::WindowSystem window_system_in(const platform::Library& library) {
  return {.kind = api::WindowSystem::kGlx,
          .look_up = reinterpret_cast<api::LookUp>(library.symbol("glXGetProcAddressARB")),
          .get_current = reinterpret_cast<api::Word (*)()>(library.symbol("glXGetCurrentContext"))};
}

void copy_core_functions(const platform::Library& real_library, void* copy, std::size_t capacity) {
  if (const void* table = real_library.symbol("__GLXGL_CORE_FUNCTIONS"))
    std::memcpy(copy, table, std::min(platform::symbol_size(table), capacity));
}

}  // namespace backstall::opengl::glx
