// The plain functions that the program calls in place of the driver's.

#pragma once

#include <string_view>

#include "backends/cuda/api/table.hpp"

namespace backstall::cuda {

// Sends the program's calls to `top`. Those that another driver makes, as NVIDIA's OpenCL may, are not the
// program's, and go to `bottom`.
void set_hooked_tables(const api::Table& top, const api::Table& bottom);

// Null for a function that the program is to reach directly.
void* hook_for(std::string_view exported_name);

}  // namespace backstall::cuda
