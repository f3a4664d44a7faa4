// The command `doctor`: measures every device, and prints what it found and which fixes will pay.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "backends/opencl/calibration/hand_over_cause.hpp"
#include "backends/opencl/calibration/installation.hpp"
#include "backends/opencl/calibration/machine_report.hpp"
#include "cli/commands.hpp"
#include "cli/measurement.hpp"
#include "cli/print.hpp"
#include "platform/clock.hpp"
#include "platform/display.hpp"
#include "platform/fine_timer.hpp"
#include "platform/streams.hpp"
#include "text/json/json_writer.hpp"
#include "text/progress_bar.hpp"
#include "text/screen.hpp"
#include "text/units.hpp"

namespace backstall::cli {
namespace {

using opencl::calibration::Installation;
using opencl::calibration::MeasuredMachine;
using opencl::calibration::MeasuredSharing;
using Tone = Screen::Tone;

constexpr Nanos kTimeLimit = 18 * kSecond;
// Where the timer has a tick, the search for a hand-over's cure is the main result, so each device gets this
// time for it, whatever became of its calibration.
constexpr Nanos kTimeLimitForCures = 30 * kSecond;
constexpr std::size_t kHeadWidth = 8;
constexpr std::size_t kLabelWidth = 15;
constexpr std::array kReleaseKeys{"nothing", "own-uses", "whole-context"};
constexpr std::array kReleaseTexts{"return at once", "block until the object's uses have ended",
                                   "block until all of the context's work has ended"};

double real(std::int64_t value) { return static_cast<double>(value); }

std::vector<std::string> fixes_for(const DeviceCalibration& calibration) {
  std::vector<std::string> fixes;
  if (calibration.waits_spin != 0) fixes.emplace_back("waits");
  if (staging_pays(real(calibration.pageable_write_bytes_per_s),
                   real(calibration.pinned_write_bytes_per_s)) ||
      staging_pays(real(calibration.pageable_read_bytes_per_s), real(calibration.pinned_read_bytes_per_s))) {
    fixes.emplace_back("transfers");
  }
  if (calibration.release_waits != 0) fixes.emplace_back("releases");
  // A reused object has to be cleared, which costs about one launch.
  if (calibration.small_allocation_ns > 2 * calibration.launch_ns + 10 * kMicrosecond)
    fixes.emplace_back("pool");
  return fixes;
}

std::vector<std::string> fixes_that_pay(const std::optional<DeviceCalibration>& calibration,
                                        const MeasuredSharing& sharing) {
  std::vector<std::string> fixes = calibration ? fixes_for(*calibration) : std::vector<std::string>();
  if (sharing.native && !sharing.native->samples.empty() && cause_of(*sharing.native).timer_period_cures())
    fixes.emplace_back("timer");
  return fixes;
}

void write_calibration(const DeviceCalibration& calibration, const MeasuredSharing& sharing, Screen& screen) {
  const auto row = [&](const char* label, const std::string& text) {
    screen.line(label, kLabelWidth, Tone::kPlain).add(text);
  };
  const auto rates = [](std::int64_t pageable, std::int64_t pinned) {
    return fmt::format("{} pageable, {} pinned", rate_text(real(pageable)), rate_text(real(pinned)));
  };
  row("  Waits", fmt::format("{}: {}% of a core", calibration.waits_spin != 0 ? "spin" : "do not spin",
                             calibration.wait_cpu_percent));
  row("  Releases", kReleaseTexts.at(static_cast<std::size_t>(calibration.release_waits)));
  row("  Launch", fmt::format("{} with its wait, {} in a stream", time_text(calibration.round_trip_ns),
                              time_text(calibration.launch_ns)));
  row("  Upload", rates(calibration.pageable_write_bytes_per_s, calibration.pinned_write_bytes_per_s));
  row("  Download", rates(calibration.pageable_read_bytes_per_s, calibration.pinned_read_bytes_per_s));
  row("  Allocation",
      fmt::format("{} more than reuse at {}, {} more at {}", time_text(calibration.small_allocation_ns),
                  bytes_text(DeviceCalibration::kSmallAllocationBytes),
                  time_text(calibration.large_allocation_ns),
                  bytes_text(DeviceCalibration::kLargeAllocationBytes)));
  write_sharing(sharing, screen, kLabelWidth);
  std::string paying;
  for (const std::string& fix : fixes_that_pay(calibration, sharing))
    paying += (paying.empty() ? "" : ", ") + fix;
  screen.line("  Fixes", kLabelWidth, Tone::kPlain)
      .add(paying.empty() ? "none will pay here" : paying + " will pay here", Tone::kGood);
}

JsonObject device_json(const opencl::device::Identity& identity, const MeasuredDevice& measured,
                       const MeasuredSharing& sharing) {
  JsonObject json({{"name", identity.name},
                   {"platform", identity.platform},
                   {"driver_version", identity.driver_version},
                   {"is_gpu", identity.is_gpu},
                   {"problem", text_or_null(measured.problem)}});
  const DeviceCalibration calibration = measured.figures.value_or(DeviceCalibration{});
  const Fields fields{{"waits_spin", calibration.waits_spin != 0},
                      {"wait_cpu_share", real(calibration.wait_cpu_percent) / 100},
                      {"release_waits_for",
                       std::string(kReleaseKeys.at(static_cast<std::size_t>(calibration.release_waits)))},
                      {"launch_latency_s", to_seconds(calibration.round_trip_ns)},
                      {"streamed_launch_s", to_seconds(calibration.launch_ns)},
                      {"pageable_write_bytes_per_s", real(calibration.pageable_write_bytes_per_s)},
                      {"pinned_write_bytes_per_s", real(calibration.pinned_write_bytes_per_s)},
                      {"pageable_read_bytes_per_s", real(calibration.pageable_read_bytes_per_s)},
                      {"pinned_read_bytes_per_s", real(calibration.pinned_read_bytes_per_s)},
                      {"small_allocation_s", to_seconds(calibration.small_allocation_ns)},
                      {"large_allocation_s", to_seconds(calibration.large_allocation_ns)}};
  for (const auto& [key, value] : fields) json.set(key, measured.figures ? value : Value());
  json.set_object("gl_sharing", sharing_json(sharing));
  json.set_texts("fixes_that_pay", fixes_that_pay(measured.figures, sharing));
  return json;
}

struct Measurements {
  // By the device's key, as devices of one model share their calibration.
  std::map<std::string, MeasuredDevice> devices;
  std::map<std::string, MeasuredSharing> sharing;
};

Measurements measure_devices(const Installation& installation, Nanos deadline) {
  Measurements results;
  for (const Installation::Device& device : installation.devices) results.devices[device.identity.key];
  const std::size_t count = results.devices.size();
  ProgressBar bar("Measuring");
  auto left = static_cast<Nanos>(count);
  for (auto& [key, measured] : results.devices) {
    bar.show(0.75 * (1 - share_of(left, count)));
    measured = measure_and_cache(key, (deadline - platform::monotonic_time()) / left--);
  }
  // Sharing comes last, so that it is what a lack of time cuts short. No fix needs its result.
  left = static_cast<Nanos>(count);
  for (const auto& [key, measured] : results.devices) {
    bar.show(1 - 0.25 * share_of(left, count));
    const Nanos limit = (deadline - platform::monotonic_time()) / left--;
    if (platform::has_timer_tick()) {
      results.sharing[key] = measure_sharing(key, kTimeLimitForCures);
    } else {
      results.sharing[key] =
          measured.figures ? measure_sharing(key, limit) : MeasuredSharing{.problem = measured.problem};
    }
  }
  return results;
}

std::string loader_text(const Installation& installation) {
  if (const std::optional takes_layers = installation.loader_takes_layers)
    return installation.loader_path + (*takes_layers ? ", which takes layers" : ", which ignores layers");
  return installation.loader_path +
         (installation.loader_exports_version_2 ? "" : ", which has only OpenCL 1.2");
}

// Adds the loader and its devices to both forms of the output. False if no device could be measured.
bool examine_devices(const Installation& installation, Nanos deadline, Screen& screen, JsonObject& json) {
  const Measurements results = measure_devices(installation, deadline);
  screen.line("Loader", kHeadWidth).add(loader_text(installation));
  std::vector<JsonObject> devices;
  for (const Installation::Device& device : installation.devices) {
    const opencl::device::Identity& identity = device.identity;
    const MeasuredDevice& measured = results.devices.at(identity.key);
    const MeasuredSharing& sharing = results.sharing.at(identity.key);
    devices.push_back(device_json(identity, measured, sharing));
    screen.line()
        .line(identity.name)
        .add(fmt::format(" ({}, driver {})", identity.platform, identity.driver_version));
    if (measured.figures) {
      write_calibration(*measured.figures, sharing, screen);
    } else if (sharing.native) {
      write_sharing(sharing, screen, kLabelWidth);
    }
    if (!measured.problem.empty())
      screen.line("  Problem", kLabelWidth, Tone::kWarning).add(measured.problem);
  }
  const std::optional takes_layers = installation.loader_takes_layers;
  json.set_object("loader", JsonObject({{"path", installation.loader_path},
                                        {"takes_layers", takes_layers ? Value(*takes_layers) : Value()},
                                        {"exports_opencl_2", installation.loader_exports_version_2}}));
  json.set_objects("devices", devices);
  return std::ranges::any_of(results.devices,
                             [](const auto& entry) { return entry.second.figures.has_value(); });
}

}  // namespace

int doctor(Format format) {
  Screen screen(platform::StandardStream::kOutput);
  JsonObject json(Fields{{"schema", std::uint64_t{1}}, {"system", Value()}, {"loader", Value()}});
  const auto print = [&] { print_output(format == Format::kJson ? json.text() : screen.text()); };
  // The clocks are measured before a driver is loaded, which may change the timer's period.
  const std::optional machine = opencl::calibration::describe_machine();
  if (machine) {
    const MeasuredMachine measured{*machine, platform::measure_clocks(), platform::display_period()};
    write_machine(measured, screen, kHeadWidth);
    json.set_object("system", machine_json(measured));
  }
  const Nanos deadline = platform::monotonic_time() + kTimeLimit;
  std::optional<Installation> installation;
  try {
    installation.emplace();
  } catch (const std::runtime_error&) {
    // What is known of the machine may tell why it has no OpenCL.
    json.set_objects("devices", {});
    if (machine) print();
    throw;
  }
  const bool has_figures = examine_devices(*installation, deadline, screen, json);
  print();
  return has_figures ? 0 : kFailure;
}

}  // namespace backstall::cli
