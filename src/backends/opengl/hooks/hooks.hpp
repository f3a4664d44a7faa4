// The wrappers that the program gets in place of the watched functions. A wrapper stands for one name that
// Khronos's registry has for such a function, at one address. It hands its call to the layer stack.

#pragma once

#include <string_view>

#include "backends/opengl/state/layer_stack.hpp"

namespace backstall::opengl {

// Call it before `hook_for`. The stack must last for as long as a wrapper may be called.
void set_hooked_stack(LayerStack& stack);

// Says that the system's OpenGL libraries are libglvnd's.
void note_libglvnd();

// Whether Backstall has wrappers for this name. It only compares text.
bool is_watched(std::string_view name);

// Returns what the program gets in place of `real`, the function called `name`: a wrapper, or `real` itself.
void* hook_for(const char* name, void* real) noexcept;

}  // namespace backstall::opengl
