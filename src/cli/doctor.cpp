// The command `doctor`: measures every device, and prints what it found and which fixes will pay.

#include <map>

#include "backends/cuda/calibration/experiments.hpp"
#include "backends/opencl/calibration/installation.hpp"
#include "backends/opencl/calibration/machine_report.hpp"
#include "cli/commands.hpp"
#include "cli/device_diagnosis.hpp"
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

// For each API.
constexpr Nanos kTimeLimit = 18 * kSecond;
// Where the timer has a tick, the search for a hand-over's cure is the main result, so each device gets this
// time for it, whatever became of its calibration.
constexpr Nanos kTimeLimitForCures = 30 * kSecond;
constexpr std::size_t kHeadWidth = 8;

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
    measured = measure_and_cache("", key, (deadline - platform::monotonic_time()) / left--);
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

// Collects both forms of the output.
struct Examination {
  void add(const DeviceDiagnosis& device) {
    write_diagnosis(device, screen);
    devices.push_back(diagnosis_json(device));
    has_figures = has_figures || device.measured.figures;
  }

  Screen screen{platform::StandardStream::kOutput};
  JsonObject json{
      Fields{{"schema", std::uint64_t{1}}, {"system", Value()}, {"loader", Value()}, {"cuda", Value()}}};
  std::vector<JsonObject> devices;
  bool has_figures = false;
};

void examine_opencl(const Installation& installation, Nanos deadline, Examination& examination) {
  const Measurements results = measure_devices(installation, deadline);
  examination.screen.line("Loader", kHeadWidth).add(loader_text(installation));
  for (const Installation::Device& device : installation.devices) {
    const opencl::device::Identity& identity = device.identity;
    examination.add({identity.name, identity.platform, identity.driver_version, identity.is_gpu,
                     results.devices.at(identity.key), results.sharing.at(identity.key)});
  }
  const std::optional takes_layers = installation.loader_takes_layers;
  examination.json.set_object("loader",
                              JsonObject({{"path", installation.loader_path},
                                          {"takes_layers", takes_layers ? Value(*takes_layers) : Value()},
                                          {"exports_opencl_2", installation.loader_exports_version_2}}));
}

void examine_cuda(const cuda::calibration::Survey& survey, Nanos deadline, Examination& examination) {
  Screen& screen = examination.screen.line().line("CUDA", kHeadWidth);
  screen.add(survey.library.empty() ? survey.problem : survey.library);
  if (!survey.version.empty()) screen.add(", for CUDA " + survey.version);
  if (!survey.library.empty() && !survey.problem.empty())
    screen.line("Problem", kHeadWidth, Screen::Tone::kWarning).add(survey.problem);
  examination.json.set_object("cuda", JsonObject({{"path", text_or_null(survey.library)},
                                                  {"version", text_or_null(survey.version)},
                                                  {"problem", text_or_null(survey.problem)}}));
  // By the device's key, as devices of one model share their calibration.
  std::map<std::string, DeviceDiagnosis> models;
  for (const auto& [name, key] : survey.devices)
    models[key] = {name, cuda::calibration::kPlatform, survey.version, true};
  ProgressBar bar("Measuring");
  auto left = static_cast<Nanos>(models.size());
  for (auto& [key, device] : models) {
    bar.show(1 - share_of(left, models.size()));
    const Nanos limit = (deadline - platform::monotonic_time()) / left--;
    const Nanos end = platform::monotonic_time() + limit;
    device.measured = measure_and_cache(device.platform, key, limit);
    if (device.measured.figures) device.staged = measure_staging(key, end - platform::monotonic_time());
  }
  for (const auto& device : survey.devices) examination.add(models.at(device.key));
}

}  // namespace

int doctor(Format format) {
  Examination examination;
  const auto print = [&] {
    examination.json.set_objects("devices", examination.devices);
    print_output(format == Format::kJson ? examination.json.text() : examination.screen.text());
  };
  // The clocks are measured before a driver is loaded, which may change the timer's period.
  const std::optional machine = opencl::calibration::describe_machine();
  if (machine) {
    const MeasuredMachine measured{*machine, platform::measure_clocks(), platform::display_period()};
    write_machine(measured, examination.screen, kHeadWidth);
    examination.json.set_object("system", machine_json(measured));
  }
  const Nanos deadline = platform::monotonic_time() + kTimeLimit;
  std::optional<Installation> installation;
  std::string why_no_opencl;
  try {
    installation.emplace();
  } catch (const std::runtime_error& error) {
    why_no_opencl = error.what();
  }
  if (installation) examine_opencl(*installation, deadline, examination);

  const Nanos cuda_deadline = platform::monotonic_time() + kTimeLimit;
  const std::optional survey = survey_cuda(kTimeLimit);
  if (!installation && (!survey || survey->library.empty())) {
    // What is known of the machine may tell why it has no OpenCL.
    if (machine) print();
    throw std::runtime_error(why_no_opencl + (survey ? "; there is no CUDA driver either" : ""));
  }
  if (!installation) examination.screen.line("OpenCL", kHeadWidth).add(why_no_opencl);
  if (survey) examine_cuda(*survey, cuda_deadline, examination);
  print();
  return examination.has_figures ? 0 : kFailure;
}

}  // namespace backstall::cli
