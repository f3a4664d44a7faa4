// Intercepting the functions of a DLL, however the program finds them.
//
// The DLL's export table is pointed at stubs as it loads, which catches GetProcAddress, delayed imports and
// the imports that are bound later. Imports that are bound already are pointed at the same stubs. A stub asks
// where to jump only when it is first called, so that almost nothing runs while the DLL loads.

#pragma once

#include <span>
#include <string_view>

#include "platform/library.hpp"

namespace backstall::platform {

struct HookedFunction {
  const Library& library;  // It is never unloaded from here on. Its symbol() gives the real functions.
  const char* name;
  void* real;
  bool can_be_bypassed;  // Some calls to this library may not pass through the stubs.
};

struct ExportHooks {
  // These two run inside the loader, so they may only compare text. `file_name` is in lower case.
  bool (*wants_library)(std::string_view file_name);
  bool (*wants_function)(std::string_view name);
  // Returns where the function's calls go from now on. Null sends this one call to the real function, and the
  // next call asks again. Several threads may be in it at once, and one of them may hold the loader's lock.
  void* (*bind)(const HookedFunction& function) noexcept;
};

// Hooks the DLLs that are loaded now or later. Call it once, from DllMain, with hooks that live for good.
// If `program_has_run`, it may have kept addresses of functions in the DLLs that are loaded now.
void hook_exports(std::span<const ExportHooks> hooks, bool program_has_run);

// Makes every stub ask again where its calls go.
void unbind_hooks();

// The real function if `address` is a stub, and otherwise `address`.
void* without_hook(void* address);

}  // namespace backstall::platform
