// Describes OpenGL to the analysis, which knows it only by what a recording's table of functions says.

#pragma once

#include "trace/format/function_table.hpp"

namespace backstall::opengl {

void describe_api(trace::FunctionTable& table);

}  // namespace backstall::opengl
