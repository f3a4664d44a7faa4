// The test GPU as an EGL vendor library in front of Mesa's.

#define EGL_NO_X11
#include <dlfcn.h>
#include <glvnd/libeglabi.h>

#include "tests/gl/test_gl.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libglvnd's name.
extern "C" [[gnu::visibility("default")]] EGLBoolean __egl_Main(uint32_t version,
                                                                const __EGLapiExports* exports,
                                                                __EGLvendorInfo* vendor,
                                                                __EGLapiImports* imports) {
  void* mesa = dlopen("libEGL_mesa.so.0", RTLD_LAZY);
  const auto start =
      reinterpret_cast<decltype(&__egl_Main)>(mesa != nullptr ? dlsym(mesa, "__egl_Main") : nullptr);
  if (start == nullptr || start(version, exports, vendor, imports) == EGL_FALSE) return EGL_FALSE;
  test_gl::mesa_function = imports->getProcAddress;
  imports->getProcAddress = test_gl::own_function;
  return EGL_TRUE;
}
