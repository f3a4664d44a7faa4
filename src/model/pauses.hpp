// Finds the stretches of a run in which the program left the GPU alone.

#pragma once

#include "model/run.hpp"

namespace backstall::model {

// In order: the times of 100 ms or more without a call and without work on a device. The host may have
// worked.
std::vector<Interval> pauses_in(const Run& run);

}  // namespace backstall::model
