// What the two source files of the test driver share.

#pragma once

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

// Replaces the functions in `table` that concern sharing with OpenGL.
void add_gl_sharing(cl_icd_dispatch& table);

}  // namespace test_driver
