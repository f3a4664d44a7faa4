// Receives a program's NVTX ranges, and records them.

#pragma once

#include "backends/nvtx/interface.hpp"

namespace backstall::nvtx {

// Each copy of NVTX in the process asks for this once. If it returns false, that copy does nothing.
bool attach_tool(GetExportTable get_export_table) noexcept;

}  // namespace backstall::nvtx
