#include "gl_functions.hpp"

#include <windows.h>

inline namespace gl_functions {
#define FUNCTION(name, Pointer) Pointer name = nullptr;
#include "gl_functions.def"
#undef FUNCTION
}  // namespace gl_functions

namespace example {
namespace {

// opengl32.dll exports the functions of OpenGL 1.1, and wglGetProcAddress gives only the others.
void* find_gl_function(const char* name) {
  const FARPROC exported = GetProcAddress(GetModuleHandleW(L"opengl32.dll"), name);
  return reinterpret_cast<void*>(exported != nullptr ? exported : wglGetProcAddress(name));
}

}  // namespace

void load_gl_functions() {
#define FUNCTION(name, Pointer) name = reinterpret_cast<Pointer>(find_gl_function(#name));
#include "gl_functions.def"
#undef FUNCTION
}

}  // namespace example
