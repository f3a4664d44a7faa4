// Predicts how long a schedule takes, so that the planner can compare schedules.

#pragma once

#include "library/plan/schedule.hpp"

namespace backstall::plan {

// Replays the three lists of steps with their dependencies, at the rates of a typical discrete GPU. The
// result ranks schedules; it is no forecast for a particular device.
double predicted_seconds(const Schedule& schedule);

}  // namespace backstall::plan
