// The rule rebuild: the same source is compiled with the same options more than once.

#pragma once

#include "model/run.hpp"

namespace backstall::findings {

// For each of the run's builds, whether the finding `rebuild` counts it.
std::vector<bool> repeated_builds(const model::Run& run);

}  // namespace backstall::findings
