#include "backends/opengl/wgl/window_system.hpp"

#include <windows.h>

#include <atomic>

#include "backends/opengl/wgl/addresses.hpp"
#include "platform/windows/export_hooks.hpp"

namespace backstall::opengl::wgl {
namespace {

std::atomic<void*> claimed_module{nullptr};

void* real_export(const char* name) {
  return platform::without_hook(
      reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(claimed_module.load()), name)));
}

// The library exports the functions of OpenGL 1.1. The others belong to the current context's driver.
void* look_up(const char* name) {
  if (void* exported = real_export(name)) return exported;
  const auto ask_driver = reinterpret_cast<api::LookUp>(real_export("wglGetProcAddress"));
  void* address = ask_driver != nullptr ? ask_driver(name) : nullptr;
  return is_function(address) ? address : nullptr;
}

}  // namespace

std::optional<api::WindowSystem> claim_window_system(const platform::Library& library) {
  void* first = nullptr;
  if (!claimed_module.compare_exchange_strong(first, library.native_handle()) &&
      first != library.native_handle()) {
    return std::nullopt;
  }
  return api::WindowSystem{
      .kind = api::WindowSystem::kWgl,
      .look_up = look_up,
      .get_current = reinterpret_cast<api::Word (*)()>(library.symbol("wglGetCurrentContext")),
      .save_error = [] { return static_cast<int>(GetLastError()); },
      .restore_error = [](int error) { SetLastError(static_cast<DWORD>(error)); }};
}

}  // namespace backstall::opengl::wgl
