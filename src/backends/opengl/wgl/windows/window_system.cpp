#include "backends/opengl/wgl/window_system.hpp"

#include <windows.h>

#include <array>
#include <atomic>
#include <memory>
#include <stdexcept>

#include "backends/opengl/wgl/addresses.hpp"
#include "platform/windows/export_hooks.hpp"

namespace backstall::opengl::wgl {
namespace {

struct WglLibrary {
  [[nodiscard]] void* real_export(const char* name) const {
    return platform::without_hook(reinterpret_cast<void*>(GetProcAddress(module, name)));
  }

  HMODULE module;
  api::Word (*get_current)() = reinterpret_cast<api::Word (*)()>(real_export("wglGetCurrentContext"));
  api::LookUp ask_driver = reinterpret_cast<api::LookUp>(real_export("wglGetProcAddress"));
};

// It fills from the front. It has no lock, as a thread that adds to it may hold the loader's.
std::array<std::atomic<const WglLibrary*>, 8> wgl_libraries{};
// Two libraries have had different contexts current on one thread. A call could then be for either, so from
// that time on Backstall takes no context to be current.
std::atomic<bool> libraries_disagree{false};

struct CurrentContext {
  const WglLibrary* library = nullptr;
  api::Word handle = 0;
};

CurrentContext find_current() {
  CurrentContext found;
  for (const WglLibrary* library : wgl_libraries) {
    if (library == nullptr) break;
    const api::Word handle = library->get_current != nullptr ? library->get_current() : 0;
    if (handle == 0 || handle == found.handle) continue;
    if (found.handle != 0) libraries_disagree = true;
    found = {library, handle};
  }
  return libraries_disagree ? CurrentContext() : found;
}

// A library exports the functions of OpenGL 1.1. The others belong to the current context's driver.
void* look_up(const char* name) {
  const WglLibrary* library = find_current().library;
  if (library == nullptr) return nullptr;
  if (void* exported = library->real_export(name)) return exported;
  void* address = library->ask_driver != nullptr ? library->ask_driver(name) : nullptr;
  return is_function(address) ? address : nullptr;
}

}  // namespace

bool add_library(const platform::Library& library) {
  auto added = std::make_unique<WglLibrary>(WglLibrary{static_cast<HMODULE>(library.native_handle())});
  for (std::atomic<const WglLibrary*>& slot : wgl_libraries) {
    const WglLibrary* known = nullptr;
    if (slot.compare_exchange_strong(known, added.get())) return added.release() != nullptr;
    if (known->module == added->module) return false;
  }
  throw std::length_error("the process has too many libraries called opengl32.dll");
}

api::WindowSystem window_system() {
  return {.kind = api::WindowSystem::kWgl,
          .look_up = look_up,
          .get_current = [] { return find_current().handle; },
          .save_error = [] { return static_cast<int>(GetLastError()); },
          .restore_error = [](int error) { SetLastError(static_cast<DWORD>(error)); }};
}

}  // namespace backstall::opengl::wgl
