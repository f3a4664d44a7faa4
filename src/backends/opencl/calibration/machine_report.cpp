#include "backends/opencl/calibration/machine_report.hpp"

#include <fmt/core.h>

#include "backends/opencl/calibration/unknowns.hpp"

namespace backstall::opencl::calibration {

void write_machine(const MeasuredMachine& measured, Screen& screen, std::size_t label_width) {
  const auto row = [&](const char* label, const std::string& text) {
    screen.line(label, label_width).add(text);
  };
  const auto& [machine, clocks, display_period] = measured;
  row("System",
      fmt::format("{}, on {}", text_or_unknown(machine.version), text_or_unknown(machine.processor)));
  for (const Machine::Adapter& adapter : machine.adapters) {
    row("Adapter", fmt::format("{}, driver {} of {}", adapter.name, text_or_unknown(adapter.driver_version),
                               text_or_unknown(adapter.driver_date)));
  }
  if (machine.schedules_gpu_in_hardware)
    row("", *machine.schedules_gpu_in_hardware ? "hardware GPU scheduling is on"
                                               : "hardware GPU scheduling is off");
  for (const std::string& driver : machine.opencl_drivers) row("Driver", driver);
  if (machine.opencl_drivers.empty()) row("Driver", "no OpenCL driver is in the registry");
  row("Clocks",
      fmt::format("timer tick {}, shortest sleep {}, step of CPU time {}", time_or_unknown(clocks.timer_tick),
                  time_or_unknown(clocks.sleep), time_or_unknown(clocks.cpu_clock)));
  row("Display", display_period > 0 ? fmt::format("{:.2f} Hz, a frame of {}", 1 / to_seconds(display_period),
                                                  time_text(display_period))
                                    : "its refresh rate is unknown");
}

JsonObject machine_json(const MeasuredMachine& measured) {
  const auto& [machine, clocks, display_period] = measured;
  const std::optional<bool> in_hardware = machine.schedules_gpu_in_hardware;
  JsonObject json({{"version", text_or_null(machine.version)},
                   {"processor", text_or_null(machine.processor)},
                   {"hardware_gpu_scheduling", in_hardware ? Value(*in_hardware) : Value()},
                   {"timer_tick_s", time_or_null(clocks.timer_tick)},
                   {"sleep_resolution_s", time_or_null(clocks.sleep)},
                   {"cpu_clock_resolution_s", time_or_null(clocks.cpu_clock)},
                   {"display_period_s", time_or_null(display_period)}});
  json.set_objects("adapters", objects_of(machine.adapters, [](const Machine::Adapter& adapter) {
                     return Fields{{"name", adapter.name},
                                   {"driver_version", text_or_null(adapter.driver_version)},
                                   {"driver_date", text_or_null(adapter.driver_date)}};
                   }));
  json.set_texts("opencl_drivers", machine.opencl_drivers);
  return json;
}

}  // namespace backstall::opencl::calibration
