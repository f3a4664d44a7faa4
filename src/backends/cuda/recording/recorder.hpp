// What the parts of the recording layer share. Each part keeps its own state in a runtime::per_process.

#pragma once

#include "backends/cuda/api/table.hpp"
#include "backends/cuda/state/driver_state.hpp"

namespace backstall::cuda::recording {

class TimingCollector;

struct Recorder {
  // For the recorder's own calls. It is below the fixes, which would take those calls for the program's.
  const api::Table& driver;
  DriverState& driver_state;
  TimingCollector& collector;
};

}  // namespace backstall::cuda::recording
