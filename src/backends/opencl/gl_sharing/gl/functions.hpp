// The GL functions that the fix uses, looked up at run time, and RAII helpers for bindings and objects.

#pragma once

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>

#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

#include "platform/clock.hpp"

// clang-format off
#define BACKSTALL_SHARING_GL(each) \
  each(BindBuffer) each(BindBufferBase) each(BindFramebuffer) each(BindImageTexture) \
  each(BindRenderbuffer) each(BindTexture) each(BlitFramebuffer) each(BufferData) \
  each(BufferStorageMemEXT) each(ClampColor) each(ClientWaitSync) each(CopyBufferSubData) \
  each(CopyImageSubData) each(CreateMemoryObjectsEXT) each(CreateShaderProgramv) each(DeleteBuffers) \
  each(DeleteFramebuffers) each(DeleteMemoryObjectsEXT) each(DeleteProgram) each(DeleteSemaphoresEXT) \
  each(DeleteSync) each(DeleteTextures) each(DispatchCompute) each(FenceSync) each(Finish) each(Flush) \
  each(FramebufferRenderbuffer) each(FramebufferTexture2D) each(FramebufferTextureLayer) each(GenBuffers) \
  each(GenFramebuffers) each(GenSemaphoresEXT) each(GenTextures) each(GetBufferParameteri64v) \
  each(GetError) each(GetInteger64v) each(GetIntegerv) each(GetProgramiv) each(GetRenderbufferParameteriv) \
  each(GetString) each(GetStringi) each(GetTexImage) each(GetTexLevelParameteriv) each(GetTexParameteriv) \
  each(GetUnsignedBytei_vEXT) each(ImportMemoryFdEXT) each(ImportSemaphoreFdEXT) each(IsBuffer) \
  each(IsRenderbuffer) each(IsSync) each(IsTexture) each(MapBufferRange) each(MemoryBarrier) \
  each(PixelStorei) each(ReadPixels) each(SignalSemaphoreEXT) each(TexParameteri) \
  each(TexStorage2D) each(TexSubImage1D) \
  each(TexSubImage2D) each(TexSubImage3D) each(Uniform3i) each(UnmapBuffer) each(UseProgram) \
  each(WaitSemaphoreEXT) each(WaitSync)
// clang-format on

namespace backstall::opencl::gl_sharing {

struct GlVersion {
  bool is_es = false;
  int number = 0;  // 45 for 4.5.

  [[nodiscard]] bool at_least(int desktop, int es) const { return number >= (is_es ? es : desktop); }
};

// The functions act on the calling thread's current context.
struct GlFunctions {
  // Throws if a function is missing. GL dispatch libraries return an entry for any name, so check the version
  // or the extension before using an optional one.
  explicit GlFunctions(const std::function<void*(const char*)>& find);

  [[nodiscard]] GlVersion version() const;
  [[nodiscard]] bool has_extension(std::string_view name) const;
  // This clears the context's error flags, so never call it on the program's context.
  bool had_error() const;  // NOLINT(modernize-use-nodiscard)

  [[nodiscard]] GLsync flushed_fence() const;
  [[nodiscard]] bool is_signalled(GLsync fence) const;
  // These two sleep, whereas glFinish and even glWaitSync may spin.
  void sleep_until_signalled(GLsync fence, Nanos limit = INT64_MAX) const;
  void sleep_until_idle() const;

#define BACKSTALL_MEMBER(name) decltype(&::gl##name) name;
  BACKSTALL_SHARING_GL(BACKSTALL_MEMBER)
#undef BACKSTALL_MEMBER
};

// Unbinds at the end of a scope. A binding left in our context would keep an object alive after the program
// has deleted it.
class ScopedBinding {
 public:
  ScopedBinding(void (*bind)(GLenum, GLuint), GLenum target, GLuint name) : bind_(bind), target_(target) {
    bind(target, name);
  }
  ScopedBinding(const ScopedBinding&) = delete;
  ScopedBinding& operator=(const ScopedBinding&) = delete;
  ~ScopedBinding() { bind_(target_, 0); }

 private:
  void (*bind_)(GLenum, GLuint);
  GLenum target_;
};

// A GL object that is deleted at the end of a scope.
class ScopedGlObject {
 public:
  ScopedGlObject(void (*generate)(GLsizei, GLuint*), void (*destroy)(GLsizei, const GLuint*))
      : destroy_(destroy) {
    generate(1, &name_);
  }
  ScopedGlObject(const ScopedGlObject&) = delete;
  ScopedGlObject& operator=(const ScopedGlObject&) = delete;
  ~ScopedGlObject() { destroy_(1, &name_); }
  [[nodiscard]] GLuint name() const { return name_; }

 private:
  void (*destroy_)(GLsizei, const GLuint*);
  GLuint name_ = 0;
};

}  // namespace backstall::opencl::gl_sharing
