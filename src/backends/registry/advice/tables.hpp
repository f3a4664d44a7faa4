// The advice of every backend in this build. It has a folder of its own because only the analysis needs it,
// while the rest of the registry is also linked into the runtime.

#pragma once

#include "findings/advice/advice_table.hpp"

namespace backstall::backends {

findings::AdviceTables advice_tables();

}  // namespace backstall::backends
