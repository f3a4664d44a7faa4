// The APIs, functions and statuses that a synthetic run can use, by their names.

#pragma once

#include "run_builder.hpp"
#include "trace/format/function_table.hpp"

namespace backstall::synthetic {

// This build's APIs, and a made-up one that stands for an API which only a later build can record.
const trace::FunctionTable& function_table();
trace::ApiId api_id(Api api);
trace::FunctionId function_id(const char* name);
std::int32_t status_of(const char* error);

}  // namespace backstall::synthetic
