// An OpenGL 1.1 program without a function loader. It imports opengl32.dll, or with LOADS_ITS_LIBRARY loads
// it.

#include <windows.h>

// gl.h must follow windows.h.
#include <GL/gl.h>

#include <cstdio>
#include <initializer_list>

#ifdef LOADS_ITS_LIBRARY
static void* exported(const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(LoadLibraryW(L"OPENGL32"), name));
}
#define CALL(name) reinterpret_cast<decltype(&name)>(exported(#name))
#else
#define CALL(name) name
#endif

// opengl32.dll exports it, but no header declares it.
extern "C" BOOL WINAPI wglSwapBuffers(HDC device);  // NOLINT(readability-identifier-naming)

int main() {
  HDC device = GetDC(
      CreateWindowW(L"STATIC", L"", WS_POPUP | WS_VISIBLE, 0, 0, 64, 64, nullptr, nullptr, nullptr, nullptr));
  const PIXELFORMATDESCRIPTOR format{.nSize = sizeof format,
                                     .nVersion = 1,
                                     .dwFlags = PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL | PFD_DOUBLEBUFFER};
  SetPixelFormat(device, ChoosePixelFormat(device, &format), &format);
  // The first context's texture ends with it, although it is still current.
  for (HGLRC context : {CALL(wglCreateLayerContext)(device, 0), CALL(wglCreateContext)(device)}) {
    if (CALL(wglMakeCurrent)(device, context) == FALSE) return 1;
    CALL(glBindTexture)(GL_TEXTURE_2D, 1);
    CALL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA8, 32, 32, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
    // The library makes display lists of its own here.
    CALL(wglUseFontBitmapsW)(device, 'a', 3, 10);
    CALL(glNewList)(1, GL_COMPILE);
    CALL(glRecti)(-1, -1, 1, 1);
    CALL(glEndList)();
    GLuint pixel = 0;
    for (int round = 0; round < 2; ++round) {
      CALL(glClear)(GL_COLOR_BUFFER_BIT);
      CALL(glCallList)(1);
      CALL(glBegin)(GL_POINTS);
      CALL(glEnd)();
      CALL(glReadPixels)(1, 1, 1, 1, GL_RGB, GL_UNSIGNED_BYTE, &pixel);
      SwapBuffers(device);
      CALL(wglSwapBuffers)(device);
      CALL(wglSwapLayerBuffers)(device, WGL_SWAP_MAIN_PLANE);
    }
    CALL(glFinish)();
    std::printf("pixel %u\nerror %u\n", pixel, CALL(glGetError)());
    CALL(wglDeleteContext)(context);
  }
}
