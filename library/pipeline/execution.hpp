#pragma once

#include "library/pipeline/definition.hpp"
#include "library/pipeline/opencl_driver.hpp"
#include "library/plan/schedule.hpp"

namespace backstall::pipeline {

// Allocates what the schedule needs, runs it, and frees it all.
RunResult execute(const Definition& definition, const plan::Schedule& schedule, const OrderedQueue& queue,
                  const RunOptions& options);

}  // namespace backstall::pipeline
