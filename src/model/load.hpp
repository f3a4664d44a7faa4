// Turns a recording into the model of its run.

#pragma once

#include <functional>

#include "model/run.hpp"
#include "trace/recording.hpp"

namespace backstall::model {

// `progress` is told a share from 0 to 1 now and then.
Run load_run(const trace::Recording& recording, const std::function<void(double)>& progress = {});

}  // namespace backstall::model
