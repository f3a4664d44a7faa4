#pragma once

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl {

// The link that keeps the ledger. It goes below all fixes.
void install_ledger(api::Table& table);

}  // namespace backstall::opencl
