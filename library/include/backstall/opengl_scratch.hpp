#pragma once

#include <functional>

#include "backstall/scratch.hpp"

namespace backstall {

// What glBindBufferRange takes.
struct BufferRange {
  unsigned buffer = 0;
  std::ptrdiff_t offset = 0;
  std::ptrdiff_t size = 0;
};

// Scratch for one context of OpenGL 4.3 or later, which must be current whenever it or a block is used or
// destroyed. It leaves the context's bindings as they were.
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

  // Call it before each command that uses blocks; it issues the barrier, if one is needed. Gives a range for
  // each use, which is good for issuing commands until the next call on this scratch, as blocks may move.
  std::vector<BufferRange> pass(const std::vector<Use>& uses);
};

}  // namespace backstall
