// What the stand-ins call: finds the library that one stands in for, and puts the chain between the two.

#include <cstring>

#include "backends/opencl/launch/environment.hpp"
#include "backends/opengl/state/hooks.hpp"
#include "backends/opengl/state/layer_stack.hpp"
#include "inject/attach.hpp"
#include "inject/exports.hpp"
#include "inject/finalisers.hpp"
#include "inject/real_library.hpp"
#include "inject/real_loader.hpp"
#include "platform/caller_state.hpp"
#include "platform/library.hpp"
#include "platform/linux/dynamic_linker.hpp"
#include "runtime/runtime.hpp"
#include "settings/debug_log.hpp"

namespace backstall::inject {
namespace {

// In a stand-in's constructor.
std::string requester_of(const std::string& name) {
  const std::optional<std::string> linking = platform::module_that_needs(name);
  return linking ? *linking : platform::module_in_dlopen();
}

void tell_window_system(const platform::Library& real) {
  for (const bool is_egl : {false, true}) {
    const opengl::WindowSystem system{
        reinterpret_cast<opengl::LookUp>(real.symbol(is_egl ? "eglGetProcAddress" : "glXGetProcAddressARB")),
        reinterpret_cast<opengl::Word (*)()>(
            real.symbol(is_egl ? "eglGetCurrentContext" : "glXGetCurrentContext")),
        is_egl};
    if (system.look_up != nullptr && system.get_current != nullptr) opengl::set_window_system(system);
  }
}

// As a function does that no driver has.
std::uintptr_t do_nothing() { return 0; }

}  // namespace
}  // namespace backstall::inject

using namespace backstall;

void backstall_open_opencl(const void* stand_in) noexcept {
  inject::init_once();
  runtime::catch_all([&] {
    // A preloaded stand-in is in processes that may never use OpenCL, or only through a loader of their own.
    if (platform::library_containing(stand_in).ends_with(opencl::launch::kPreloadName)) return;
    inject::open_real_loader(stand_in, inject::requester_of("libOpenCL.so.1"));
  });
}

const opencl::api::Table* backstall_connect_opencl(const void* stand_in, const void* caller) noexcept {
  inject::init_once();
  const inject::RealLoader* loader = nullptr;
  runtime::catch_all(
      [&] { loader = &inject::open_real_loader(stand_in, platform::library_containing(caller)); });
  static const opencl::api::Table* const kTop = [&]() -> const opencl::api::Table* {
    static const opencl::api::Table kNoLoader = opencl::api::table_of(platform::Library());
    if (loader == nullptr) return &kNoLoader;
    const auto* top =
        inject::attach(loader->functions, {inject::Way::kStandIn, loader->path, loader->was_open});
    return top != nullptr ? top : &loader->functions;
  }();
  return kTop;
}

void backstall_connect_gl(const BackstallGlStandIn* stand_in) noexcept {
  const platform::SavedErrorState saved;
  inject::init_once();
  platform::Library real;
  runtime::catch_all([&] {
    // Where the program can see our functions, it could have seen those of the real library's dependencies.
    const std::string own_path = platform::library_containing(stand_in->targets);
    const bool is_global = platform::library_containing(
                               platform::Library::already_loaded("").symbol(stand_in->names)) == own_path;
    inject::RealLibrary found =
        inject::open_real_library(stand_in->library, inject::requester_of(stand_in->library), own_path,
                                  is_global ? platform::Scope::kGlobal : platform::Scope::kLocal);
    real = std::move(found.library);
    if (!found.was_open) inject::finalise_with_stand_in(stand_in->library, real);
    log_line({"OpenGL: in front of ", real ? platform::library_containing(real.address()) : "no library"});
    if (platform::Library::already_loaded("libGLdispatch.so.0")) opengl::note_libglvnd();
  });
  const bool watches = inject::attach_gl();
  if (watches) inject::tell_window_system(real);
  void** target = stand_in->targets;
  for (const char* name = stand_in->names; *name != '\0'; name += std::strlen(name) + 1) {
    void* address = real.symbol(name);
    if (address == nullptr) {
      *target++ = reinterpret_cast<void*>(inject::do_nothing);
    } else {
      *target++ = watches ? opengl::hook_for(name, address) : address;
    }
  }
  if (const void* table = stand_in->glx_core_room > 0 ? real.symbol("__GLXGL_CORE_FUNCTIONS") : nullptr)
    std::memcpy(stand_in->glx_core_functions, table,
                std::min(platform::symbol_size(table), stand_in->glx_core_room));
}

void backstall_close(const char* library) noexcept {
  runtime::catch_all([&] { inject::stand_in_ends(library); });
}
