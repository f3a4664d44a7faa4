// Scratch memory for OpenGL.

#pragma once

#include <functional>

#include "backstall/scratch.hpp"

namespace backstall {

// The arguments that glBindBufferRange needs to bind a block.
struct BufferRange {
  unsigned buffer = 0;
  std::ptrdiff_t offset = 0;
  std::ptrdiff_t size = 0;
};

// Scratch for one context of OpenGL 4.3 or later. That context must be current whenever the scratch or one of
// its blocks is used or destroyed. The context's bindings are left as they were.
class BACKSTALL_API OpenGlScratch : public Scratch {
 public:
  // Takes eglGetProcAddress, glfwGetProcAddress, SDL_GL_GetProcAddress or the like.
  template <class Address>
  explicit OpenGlScratch(Address (*get_proc_address)(const char*), std::uint64_t budget = kNoBudget)
      : OpenGlScratch(
            Loader([=](const char* name) { return reinterpret_cast<void*>(get_proc_address(name)); }),
            budget) {}
  using Loader = std::function<void*(const char*)>;
  explicit OpenGlScratch(const Loader& get_proc_address, std::uint64_t budget = kNoBudget);

  // Call this before each command that uses blocks. It issues a memory barrier if one is needed, and returns
  // a range for each use. Blocks may move, so a range is valid for issuing commands only until the next call
  // on this scratch.
  std::vector<BufferRange> pass(const std::vector<Use>& uses);
};

}  // namespace backstall
