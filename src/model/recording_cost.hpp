// Estimates how much longer a program ran because it was recorded.

#pragma once

#include "model/run.hpp"

namespace backstall::model {

// It is below the run's wall time. The recorder's work counts only where it delayed the program, and so not
// where the program would have waited for the device in any case.
Nanos recording_cost(const Run& run);

}  // namespace backstall::model
