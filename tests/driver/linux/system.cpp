// What the test driver needs of Linux.

#include <dlfcn.h>
#include <pthread.h>

#include <thread>

#include "tests/driver/test_driver.hpp"

namespace test_driver {

void sleep_for(std::chrono::nanoseconds time) { std::this_thread::sleep_for(time); }

void yield() { sched_yield(); }

void name_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

// The entry points of libglvnd's libOpenGL work for both EGL and GLX.
void* gl_function(const char* name) { return dlsym(dlopen("libOpenGL.so.0", RTLD_NOW), name); }

// Linux's timer has no tick, and `doctor` has no window here.
void wait_for_timer_tick() {}
void wait_for_display_frame() {}

}  // namespace test_driver
