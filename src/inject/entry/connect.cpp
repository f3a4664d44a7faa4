// What the stand-ins call: finds the library that one stands in for, and puts the chain between the two.

#include <cstring>

#include "inject/debug_log.hpp"
#include "inject/entry/chain.hpp"
#include "inject/entry/exports.hpp"
#include "inject/entry/finalisers.hpp"
#include "inject/entry/real_library.hpp"
#include "inject/entry/real_loader.hpp"
#include "inject/gl/chain.hpp"
#include "inject/gl/hooks.hpp"
#include "inject/guest.hpp"

namespace backstall::inject {
namespace {

// In a stand-in's constructor.
std::string requester_of(const std::string& name) {
  const std::optional<std::string> linking = os::module_that_needs(name);
  return linking ? *linking : os::module_in_dlopen();
}

void tell_window_system(const os::Library& real) {
  for (const bool is_egl : {false, true}) {
    const gl::WindowSystem system{
        reinterpret_cast<gl::LookUp>(real.symbol(is_egl ? "eglGetProcAddress" : "glXGetProcAddressARB")),
        reinterpret_cast<gl::Word (*)()>(
            real.symbol(is_egl ? "eglGetCurrentContext" : "glXGetCurrentContext")),
        is_egl};
    if (system.look_up != nullptr && system.get_current != nullptr) gl::set_window_system(system);
  }
}

// As a function does that no driver has.
std::uintptr_t do_nothing() { return 0; }

}  // namespace
}  // namespace backstall::inject

using namespace backstall;

void backstall_open_opencl(const void* stand_in) noexcept {
  inject::init_once();
  inject::catch_all([&] {
    // A preloaded stand-in is in processes that may never use OpenCL, or only through a loader of their own.
    if (os::library_containing(stand_in).ends_with(inject::kPreloadName)) return;
    inject::open_real_loader(stand_in, inject::requester_of("libOpenCL.so.1"));
  });
}

const api::Table* backstall_connect_opencl(const void* stand_in, const void* caller) noexcept {
  inject::init_once();
  const inject::RealLoader* loader = nullptr;
  inject::catch_all([&] { loader = &inject::open_real_loader(stand_in, os::library_containing(caller)); });
  static const api::Table kTop =
      loader != nullptr
          ? inject::attach(loader->functions, {inject::Way::kStandIn, loader->path, loader->was_open})
          : api::table_of(os::Library());
  return &kTop;
}

void backstall_connect_gl(const BackstallGlStandIn* stand_in) noexcept {
  const os::SavedErrno saved;
  inject::init_once();
  os::Library real;
  inject::catch_all([&] {
    // Where the program can see our functions, it could have seen those of the real library's dependencies.
    const std::string own_path = os::library_containing(stand_in->targets);
    const bool is_global =
        os::library_containing(os::Library::already_loaded("").symbol(stand_in->names)) == own_path;
    inject::RealLibrary found =
        inject::open_real_library(stand_in->library, inject::requester_of(stand_in->library), own_path,
                                  is_global ? os::Scope::kGlobal : os::Scope::kLocal);
    real = std::move(found.library);
    if (!found.was_open) inject::finalise_with_stand_in(stand_in->library, real);
    inject::log_line({"OpenGL: in front of ", real ? os::library_containing(real.address()) : "no library"});
    if (os::Library::already_loaded("libGLdispatch.so.0")) inject::gl::note_libglvnd();
  });
  const bool watches = inject::attach_gl();
  if (watches) inject::tell_window_system(real);
  void** target = stand_in->targets;
  for (const char* name = stand_in->names; *name != '\0'; name += std::strlen(name) + 1) {
    void* address = real.symbol(name);
    if (address == nullptr) {
      *target++ = reinterpret_cast<void*>(inject::do_nothing);
    } else {
      *target++ = watches ? inject::gl::hook_for(name, address) : address;
    }
  }
  if (const void* table = stand_in->glx_core_room > 0 ? real.symbol("__GLXGL_CORE_FUNCTIONS") : nullptr)
    std::memcpy(stand_in->glx_core_functions, table,
                std::min(os::symbol_size(table), stand_in->glx_core_room));
}

void backstall_close(const char* library) noexcept {
  inject::catch_all([&] { inject::stand_in_ends(library); });
}
