// Copies each frame to a buffer, on a renderer that could use it where the host wrote it.

#include <algorithm>
#include <vector>

#include "gl/support/gl_pair.hpp"

namespace example {
namespace {

void process_frames(bool copy) {
  constexpr GLsizeiptr kFrameBytes = 32 * kMebibyte;
  const GlContext gl(kHeadless);
  std::vector<char> frame(kFrameBytes, 1);
  const GlObject data = gl_buffer(GL_ARRAY_BUFFER, frame.size(), frame.data());
  const Stopwatch stopwatch;
  for (char number = 0; number < 40; ++number) {
    void* place = copy ? frame.data() : glMapBufferRange(GL_ARRAY_BUFFER, 0, kFrameBytes, GL_MAP_WRITE_BIT);
    std::fill_n(static_cast<char*>(place), kFrameBytes, number);
    if (copy) {
      glBufferSubData(GL_ARRAY_BUFFER, 0, kFrameBytes, place);
    } else {
      glUnmapBuffer(GL_ARRAY_BUFFER);
    }
  }
  glFinish();
}

}  // namespace

void wasteful() { process_frames(true); }
void improved() { process_frames(false); }

}  // namespace example
