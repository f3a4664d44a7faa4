// What the source files of the test driver share.

#pragma once

#include <chrono>
#include <string>

#include "backends/opencl/api/info.hpp"

namespace test_driver {

// PoCL's own functions.
inline cl_icd_dispatch pocl;
// The value of TEST_DRIVER, with a comma added at each end.
inline std::string behaviours;

inline bool has(const std::string& behaviour) {
  return behaviours.find("," + behaviour + ",") != std::string::npos;
}

// Takes PoCL's functions from `table`, and replaces those that have behaviours.
void add_behaviours(cl_icd_dispatch& table);
// Replaces the functions in `table` that concern sharing with OpenGL.
void add_gl_sharing(cl_icd_dispatch& table);

// Each system has its own form of the rest.

// Unlike the sleeps of Windows, it is not rounded to a timer's tick.
void sleep_for(std::chrono::nanoseconds time);
void yield();
void name_thread(const char* name);
// A function of the calling thread's OpenGL context.
void* gl_function(const char* name);
// These two are for the behaviours gl-timer and gl-frame.
void wait_for_timer_tick();
void wait_for_display_frame();

}  // namespace test_driver
