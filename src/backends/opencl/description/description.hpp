// Describes OpenCL to the analysis, which knows it only by what a recording's table of functions says.

#pragma once

#include "trace/format/function_table.hpp"

namespace backstall::opencl {

void describe_api(trace::FunctionTable& table);

// It goes into the recording, so the advice is for the system of the run.
const char* no_driver_message();

}  // namespace backstall::opencl
