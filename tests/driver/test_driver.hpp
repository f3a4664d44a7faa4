#pragma once

#include <string>

#include "backends/opencl/api/info.hpp"

namespace test_driver {

// PoCL's own functions.
inline cl_icd_dispatch pocl;
// Each with a comma on either side.
inline std::string habits;

inline bool has(const std::string& habit) { return habits.find("," + habit + ",") != std::string::npos; }

// Puts the habits that concern OpenGL in front of `table`.
void add_gl_sharing(cl_icd_dispatch& table);

}  // namespace test_driver
