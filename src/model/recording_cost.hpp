// Estimates how much longer a program ran because it was recorded.

#pragma once

#include "model/run.hpp"

namespace backstall::model {

// Backstall's time on the thread where it took most, less what the thread would have spent waiting anyway.
Nanos recording_cost(const Run& run);

// For each thread, the time that it spent in the recorder. Some of that may not have made the run any longer.
std::vector<Nanos> recorder_times(const Run& run);

}  // namespace backstall::model
