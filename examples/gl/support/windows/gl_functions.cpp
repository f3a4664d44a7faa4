#include "gl_functions.hpp"

#include <windows.h>

inline namespace gl_functions {
#define FUNCTION(name, Pointer) Pointer name = nullptr;
#include "gl_functions.def"
#undef FUNCTION
}  // namespace gl_functions

namespace example {
namespace {

// For the functions of OpenGL 1.1, which opengl32.dll exports, wglGetProcAddress may give null, 1, 2, 3 or
// -1.
void* find_gl_function(const char* name) {
  const PROC given = wglGetProcAddress(name);
  const auto value = reinterpret_cast<INT_PTR>(given);
  return reinterpret_cast<void*>(
      value < -1 || value > 3 ? given : GetProcAddress(GetModuleHandleW(L"opengl32.dll"), name));
}

}  // namespace

void load_gl_functions() {
#define FUNCTION(name, Pointer) name = reinterpret_cast<Pointer>(find_gl_function(#name));
#include "gl_functions.def"
#undef FUNCTION
}

}  // namespace example
