#pragma once

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl::recording {

// Goes on top of the chain, where it sees what the program sees.
void install_recorder(api::Table& table, bool as_layer);

}  // namespace backstall::opencl::recording
