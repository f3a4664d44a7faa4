#include "backends/opencl/gl_sharing/gl/functions.hpp"

#include "backends/opencl/gl_sharing/cl/error.hpp"
#include "policies/backoff.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

std::string_view gl_text(const GLubyte* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

}  // namespace

GlFunctions::GlFunctions(const std::function<void*(const char*)>& find) {
#define BACKSTALL_FIND(name)                                 \
  name = reinterpret_cast<decltype(name)>(find("gl" #name)); \
  require(name != nullptr, CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
  BACKSTALL_SHARING_GL(BACKSTALL_FIND)
#undef BACKSTALL_FIND
}

GlVersion GlFunctions::version() const {
  const std::string_view text = gl_text(GetString(GL_VERSION));
  const std::size_t dot = text.find('.');
  if (dot == 0 || dot == std::string_view::npos || dot + 1 == text.size()) return {};
  return {text.starts_with("OpenGL ES"), 10 * (text[dot - 1] - '0') + (text[dot + 1] - '0')};
}

bool GlFunctions::has_extension(std::string_view name) const {
  GLint count = 0;
  GetIntegerv(GL_NUM_EXTENSIONS, &count);
  for (GLint i = 0; i < count; ++i) {
    if (gl_text(GetStringi(GL_EXTENSIONS, i)) == name) return true;
  }
  return false;
}

bool GlFunctions::had_error() const {
  // A lost context may report errors for ever.
  constexpr int kMaxFlags = 8;
  int errors = 0;
  while (errors < kMaxFlags && GetError() != GL_NO_ERROR) ++errors;
  return errors > 0;
}

GLsync GlFunctions::flushed_fence() const {
  GLsync fence = FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  Flush();
  return fence;
}

bool GlFunctions::is_signalled(GLsync fence) const {
  return ClientWaitSync(fence, 0, 0) != GL_TIMEOUT_EXPIRED;
}

void GlFunctions::sleep_until_signalled(GLsync fence, Nanos limit) const {
  policies::sleep_until({.give_up_after = limit}, [&] { return is_signalled(fence); });
}

void GlFunctions::sleep_until_idle() const {
  GLsync fence = flushed_fence();
  sleep_until_signalled(fence);
  DeleteSync(fence);
}

}  // namespace backstall::opencl::gl_sharing
