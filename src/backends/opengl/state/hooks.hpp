#pragma once

namespace backstall::opengl {

// The system's OpenGL libraries are libglvnd's.
void note_libglvnd();

// What to give a program that would have got `real` for the function `name`: our wrapper, or `real` itself.
void* hook_for(const char* name, void* real) noexcept;

}  // namespace backstall::opengl
