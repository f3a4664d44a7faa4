#pragma once

// Every EGL function resets the thread's EGL error, and none can set it. So around a call of our own we take
// the error out of EGL and keep it. The program's next eglGetError gives it back, and its next call of any
// other EGL function drops it.
namespace backstall::opengl {

// What to give a program that would have got `real` for the function `name`, which need not be one of EGL's.
void* following_egl_error(const char* name, void* real);

// Spans EGL calls of our own on a thread of the program's. Where the program does not reach EGL through us,
// it does nothing.
class SavedEglError {
 public:
  SavedEglError();
  SavedEglError(const SavedEglError&) = delete;
  SavedEglError& operator=(const SavedEglError&) = delete;
  ~SavedEglError();

 private:
  int error_;
};

}  // namespace backstall::opengl
