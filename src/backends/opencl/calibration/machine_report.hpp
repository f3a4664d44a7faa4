// What `doctor` says about the system, its drivers, its clocks and its display, as text and as JSON.

#pragma once

#include <cstddef>

#include "backends/opencl/calibration/machine.hpp"
#include "platform/clock.hpp"
#include "text/json/json_writer.hpp"
#include "text/screen.hpp"

namespace backstall::opencl::calibration {

struct MeasuredMachine {
  Machine machine;
  platform::ClockResolutions clocks;
  Nanos display_period = 0;  // 0 if it is unknown.
};

void write_machine(const MeasuredMachine& measured, Screen& screen, std::size_t label_width);
JsonObject machine_json(const MeasuredMachine& measured);

}  // namespace backstall::opencl::calibration
