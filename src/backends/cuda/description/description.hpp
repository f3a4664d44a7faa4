// What a recording says about CUDA and its functions.

#pragma once

#include "trace/format/function_table.hpp"

namespace backstall::cuda {

void describe_api(trace::FunctionTable& table);

}  // namespace backstall::cuda
