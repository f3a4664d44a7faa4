#pragma once

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl {

// The link next to the driver: marks the time that a thread spends in it, and in the program's callbacks.
void install_guard(api::Table& table);

}  // namespace backstall::opencl
