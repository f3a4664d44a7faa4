#include "cli/device_diagnosis.hpp"

#include <fmt/core.h>

#include <array>

#include "backends/cuda/calibration/experiments.hpp"
#include "backends/opencl/calibration/hand_over_cause.hpp"
#include "text/units.hpp"

namespace backstall::cli {
namespace {

constexpr std::size_t kLabelWidth = 15;
constexpr std::array kReleaseKeys{"nothing", "own-uses", "whole-context"};
constexpr std::array kReleaseTexts{"return at once", "block until the object's uses have ended",
                                   "block until all of the context's work has ended"};

double real(std::int64_t value) { return static_cast<double>(value); }

bool is_cuda(const DeviceDiagnosis& device) { return device.platform == cuda::calibration::kPlatform; }

const std::string& problem_of(const DeviceDiagnosis& device) {
  return device.measured.problem.empty() ? device.staged.problem : device.measured.problem;
}

std::vector<std::string> fixes_for(const DeviceDiagnosis& device) {
  const DeviceCalibration& calibration = *device.measured.figures;
  std::vector<std::string> fixes;
  if (calibration.waits_spin != 0) fixes.emplace_back("waits");
  if (staging_pays(real(calibration.pageable_write_bytes_per_s),
                   real(calibration.pinned_write_bytes_per_s)) ||
      staging_pays(real(calibration.pageable_read_bytes_per_s), real(calibration.pinned_read_bytes_per_s))) {
    fixes.emplace_back("transfers");
  }
  // The other fixes are OpenCL's alone.
  if (is_cuda(device)) return fixes;
  if (calibration.release_waits != 0) fixes.emplace_back("releases");
  // A reused object has to be cleared, which costs about one launch.
  if (calibration.small_allocation_ns > 2 * calibration.launch_ns + 10 * kMicrosecond)
    fixes.emplace_back("pool");
  return fixes;
}

std::vector<std::string> fixes_that_pay(const DeviceDiagnosis& device) {
  std::vector<std::string> fixes = device.measured.figures ? fixes_for(device) : std::vector<std::string>();
  const auto& native = device.sharing.native;
  if (native && !native->samples.empty() && cause_of(*native).timer_period_cures())
    fixes.emplace_back("timer");
  return fixes;
}

void write_calibration(const DeviceDiagnosis& device, Screen& screen) {
  const DeviceCalibration& calibration = *device.measured.figures;
  const DeviceCalibration staged = device.staged.figures.value_or(DeviceCalibration{});
  const auto row = [&](const char* label, const std::string& text) {
    screen.line(label, kLabelWidth, Screen::Tone::kPlain).add(text);
  };
  const auto rates = [](std::int64_t pageable, std::int64_t pinned, std::int64_t with_fix) {
    return fmt::format("{} pageable, {} pinned", rate_text(real(pageable)), rate_text(real(pinned))) +
           (with_fix == 0 ? "" : fmt::format(", {} staged", rate_text(real(with_fix))));
  };
  row("  Waits", fmt::format("{}: {}% of a core", calibration.waits_spin != 0 ? "spin" : "do not spin",
                             calibration.wait_cpu_percent));
  row("  Releases", kReleaseTexts.at(static_cast<std::size_t>(calibration.release_waits)));
  row("  Launch", fmt::format("{} with its wait, {} in a stream", time_text(calibration.round_trip_ns),
                              time_text(calibration.launch_ns)));
  row("  Upload", rates(calibration.pageable_write_bytes_per_s, calibration.pinned_write_bytes_per_s,
                        staged.pageable_write_bytes_per_s));
  row("  Download", rates(calibration.pageable_read_bytes_per_s, calibration.pinned_read_bytes_per_s,
                          staged.pageable_read_bytes_per_s));
  row("  Allocation",
      fmt::format("{} more than reuse at {}, {} more at {}", time_text(calibration.small_allocation_ns),
                  bytes_text(DeviceCalibration::kSmallAllocationBytes),
                  time_text(calibration.large_allocation_ns),
                  bytes_text(DeviceCalibration::kLargeAllocationBytes)));
  if (!is_cuda(device)) write_sharing(device.sharing, screen, kLabelWidth);
  std::string paying;
  for (const std::string& fix : fixes_that_pay(device)) paying += (paying.empty() ? "" : ", ") + fix;
  screen.line("  Fixes", kLabelWidth, Screen::Tone::kPlain)
      .add(paying.empty() ? "none will pay here" : paying + " will pay here", Screen::Tone::kGood);
}

}  // namespace

void write_diagnosis(const DeviceDiagnosis& device, Screen& screen) {
  screen.line()
      .line(device.name)
      .add(is_cuda(device) ? fmt::format(" (CUDA {})", device.driver_version)
                           : fmt::format(" ({}, driver {})", device.platform, device.driver_version));
  if (device.measured.figures) {
    write_calibration(device, screen);
  } else if (device.sharing.native) {
    write_sharing(device.sharing, screen, kLabelWidth);
  }
  if (!problem_of(device).empty())
    screen.line("  Problem", kLabelWidth, Screen::Tone::kWarning).add(problem_of(device));
}

JsonObject diagnosis_json(const DeviceDiagnosis& device) {
  const MeasuredDevice& measured = device.measured;
  JsonObject json({{"name", device.name},
                   {"platform", device.platform},
                   {"driver_version", device.driver_version},
                   {"is_gpu", device.is_gpu},
                   {"problem", text_or_null(problem_of(device))}});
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
  const std::optional<DeviceCalibration>& staged = device.staged.figures;
  json.set("staged_write_bytes_per_s", staged ? Value(real(staged->pageable_write_bytes_per_s)) : Value());
  json.set("staged_read_bytes_per_s", staged ? Value(real(staged->pageable_read_bytes_per_s)) : Value());
  json.set_object("gl_sharing", sharing_json(device.sharing));
  json.set_texts("fixes_that_pay", fixes_that_pay(device));
  return json;
}

}  // namespace backstall::cli
