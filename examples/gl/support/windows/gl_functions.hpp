// OpenGL's core functions, as pointers that a new GlContext fills. The build lists them from Khronos's
// header.

#pragma once

#include <GL/glcorearb.h>

// In a namespace, so that they do not collide with opengl32.dll's exports when a program is linked.
inline namespace gl_functions {
#define FUNCTION(name, Pointer) extern Pointer name;
#include "gl_functions.def"
#undef FUNCTION
}  // namespace gl_functions

namespace example {

// Asks the current context's driver for them.
void load_gl_functions();

inline bool is_desktop_gl() { return true; }

}  // namespace example
