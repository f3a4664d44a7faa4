// Keeps Backstall's own EGL calls from changing what eglGetError tells the program.
//
// Every EGL function resets the thread's error, and none can set it. So before a call of its own, Backstall
// reads the error and keeps it. The program's next eglGetError returns the kept error, and its next call of
// any other EGL function drops it. Test: test_opengl.Recording.test_egls_error_stays_as_it_was.

#pragma once

namespace backstall::opengl::egl {

// Returns what the program gets in place of `real`, the function called `name`. That is `real` itself unless
// the function is one of EGL's.
void* wrap_to_track_error(const char* name, void* real);

// These go around EGL calls of our own on a thread of the program's. They do nothing if the program does not
// reach EGL through Backstall.
int save_error();
void restore_error(int error);

class SavedError {
 public:
  SavedError() = default;
  SavedError(const SavedError&) = delete;
  SavedError& operator=(const SavedError&) = delete;
  ~SavedError() { restore_error(error_); }

 private:
  int error_ = save_error();
};

}  // namespace backstall::opengl::egl
