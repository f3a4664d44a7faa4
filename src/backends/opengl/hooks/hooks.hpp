// The wrappers that the program gets in place of the watched functions. There is one for each name that
// Khronos's registry has for such a function, and each hands its call to the layer stack.

#pragma once

#include "backends/opengl/state/layer_stack.hpp"

namespace backstall::opengl {

// Call it before `hook_for`. The stack must last for as long as a wrapper may be called.
void set_hooked_stack(LayerStack& stack);

// Says that the system's OpenGL libraries are libglvnd's.
void note_libglvnd();

// Returns what the program gets in place of `real`, the function called `name`: a wrapper, or `real` itself.
void* hook_for(const char* name, void* real) noexcept;

}  // namespace backstall::opengl
