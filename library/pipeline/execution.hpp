// Runs a Pipeline's schedule on the device.

#pragma once

#include "library/common/opencl_driver.hpp"
#include "library/pipeline/definition.hpp"
#include "library/plan/schedule.hpp"

namespace backstall::library::pipeline {

// Allocates what the schedule needs, runs it, and frees it all.
RunResult execute(const Definition& definition, const plan::Schedule& schedule, const OrderedQueue& queue,
                  const RunOptions& options);

}  // namespace backstall::library::pipeline
