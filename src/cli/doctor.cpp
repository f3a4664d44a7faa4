// The command `doctor`: measures every device, and prints what it found and which fixes will pay.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "backends/opencl/calibration/installation.hpp"
#include "cli/commands.hpp"
#include "cli/measurement.hpp"
#include "cli/print.hpp"
#include "platform/clock.hpp"
#include "platform/streams.hpp"
#include "text/json/json_writer.hpp"
#include "text/progress_bar.hpp"
#include "text/screen.hpp"
#include "text/units.hpp"

namespace backstall::cli {
namespace {

using opencl::calibration::Installation;
using opencl::calibration::MeasuredSharing;
using Tone = Screen::Tone;

constexpr Nanos kTimeLimit = 18 * kSecond;
constexpr std::array kReleaseKeys{"nothing", "own-uses", "whole-context"};
constexpr std::array kReleaseTexts{"return at once", "block until the object's uses have ended",
                                   "block until all of the context's work has ended"};

double real(std::int64_t value) { return static_cast<double>(value); }

std::vector<std::string> fixes_that_pay(const DeviceCalibration& calibration) {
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

void write_calibration(const DeviceCalibration& calibration, const MeasuredSharing& sharing, Screen& screen) {
  constexpr std::size_t kLabelWidth = 15;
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
  for (const std::string& fix : fixes_that_pay(calibration)) paying += (paying.empty() ? "" : ", ") + fix;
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
  json.set_texts("fixes_that_pay",
                 measured.figures ? fixes_that_pay(calibration) : std::vector<std::string>());
  return json;
}

}  // namespace

int doctor(Format format) {
  const Nanos deadline = platform::monotonic_time() + kTimeLimit;
  const Installation installation;
  // Devices of one model share their calibration.
  std::map<std::string, MeasuredDevice> results;
  for (const Installation::Device& device : installation.devices) results[device.identity.key];
  std::map<std::string, MeasuredSharing> sharing;
  {
    ProgressBar bar("Measuring");
    auto left = static_cast<Nanos>(results.size());
    for (auto& [key, measured] : results) {
      bar.show(0.75 * (1 - share_of(left, results.size())));
      measured = measure_and_cache(key, (deadline - platform::monotonic_time()) / left--);
    }
    // Sharing comes last, so that it is what a lack of time cuts short. No fix needs its result.
    left = static_cast<Nanos>(results.size());
    for (const auto& [key, measured] : results) {
      bar.show(1 - 0.25 * share_of(left, results.size()));
      const Nanos limit = (deadline - platform::monotonic_time()) / left--;
      sharing[key] =
          measured.figures ? measure_sharing(key, limit) : MeasuredSharing{.problem = measured.problem};
    }
  }

  Screen screen(platform::StandardStream::kOutput);
  screen.line("Loader", 8)
      .add(installation.loader_path +
           (installation.loader_takes_layers ? ", which takes layers" : ", which ignores layers"));
  std::vector<JsonObject> devices;
  for (const Installation::Device& device : installation.devices) {
    const opencl::device::Identity& identity = device.identity;
    const MeasuredDevice& measured = results.at(identity.key);
    devices.push_back(device_json(identity, measured, sharing.at(identity.key)));
    screen.line()
        .line(identity.name)
        .add(fmt::format(" ({}, driver {})", identity.platform, identity.driver_version));
    if (measured.figures) write_calibration(*measured.figures, sharing.at(identity.key), screen);
    if (!measured.problem.empty()) screen.line("  Problem", 15, Tone::kWarning).add(measured.problem);
  }
  JsonObject json(Fields{{"schema", std::uint64_t{1}}});
  json.set_object("loader", JsonObject({{"path", installation.loader_path},
                                        {"takes_layers", installation.loader_takes_layers}}));
  print_output(format == Format::kJson ? json.set_objects("devices", devices).text() : screen.text());
  return std::ranges::any_of(results, [](const auto& entry) { return entry.second.figures.has_value(); })
             ? 0
             : kFailure;
}

}  // namespace backstall::cli
