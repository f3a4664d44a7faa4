// Functions in front of Mesa's, which makes llvmpipe look like a GPU. A dispatch goes on for
// TEST_GL_MS after it has returned, and waits spin. TEST_GL may list more behaviours:
//   keeps    it reports its free memory, and never gives any back
//   sleeps   its waits sleep
//   lazy     a dispatch ends when the program waits for it or polls a fence, however long the host takes

#pragma once

namespace test_gl {

// Gives Mesa's function of that name. The library that is made of these functions sets it.
inline void* (*mesa_function)(const char* name) = nullptr;

// The function that the program gets.
void* own_function(const char* name);

bool has_behaviour(const char* behaviour);

}  // namespace test_gl
