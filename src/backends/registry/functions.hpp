// The table of functions that this build writes into its recordings.

#pragma once

#include "trace/format/function_table.hpp"

namespace backstall::backends {

const trace::FunctionTable& function_table();

}  // namespace backstall::backends
