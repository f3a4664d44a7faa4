#include "cli/measurement.hpp"

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "backends/cuda/calibration/experiments.hpp"
#include "backends/opencl/calibration/experiments.hpp"
#include "cli/commands.hpp"
#include "cli/launch/injection.hpp"
#include "cli/print.hpp"
#include "platform/clock.hpp"
#include "platform/environment.hpp"
#include "platform/file.hpp"
#include "platform/file_system.hpp"
#include "platform/launch.hpp"
#include "platform/modules.hpp"
#include "platform/output_file.hpp"
#include "platform/streams.hpp"
#include "platform/temporary_file.hpp"
#include "platform/termination.hpp"
#include "text/units.hpp"

namespace backstall::cli {
namespace {

std::vector<std::string> command_for(const std::string& experiment) {
  return {platform::executable_path().string(), "measure", experiment};
}

// Runs an experiment and parses its output. Throws std::runtime_error, saying why, if there is no result.
template <class Parse>
auto result_of(platform::Launch launch, Nanos limit, Parse&& parse) {
  // These leave nothing behind, even if this process is interrupted.
  const platform::TemporaryFile output;
  const platform::TemporaryFile errors;
  launch.input = platform::null_device();
  launch.output = output.path();
  launch.errors = errors.path();
  limit = std::max<Nanos>(limit, 0);
  const std::optional<platform::ProcessResult> process = platform::run_with_time_limit(launch, limit);
  if (!process) throw std::runtime_error("the measurement did not end within " + time_text(limit));
  if (auto result = parse(platform::read_small_file(launch.output).value_or(""))) return result;
  if (process->termination.is_abnormal)
    throw std::runtime_error("the driver crashed with " + process->termination.name);
  const std::string said = platform::read_small_file(launch.errors).value_or("");
  throw std::runtime_error(said.substr(0, said.find('\n')));
}

}  // namespace

int measure(const std::string& experiment) {
#if BACKSTALL_CUDA
  if (experiment.starts_with(cuda::calibration::kSurvey)) {
    print_output(cuda::calibration::run_experiment(experiment));
    return 0;
  }
#endif
  print_output(opencl::calibration::run_experiment(experiment));
  return 0;
}

std::optional<cuda::calibration::Survey> survey_cuda([[maybe_unused]] Nanos limit) {
#if BACKSTALL_CUDA
  using namespace cuda::calibration;
  try {
    return result_of({command_for(kSurvey)}, limit, parse_survey);
  } catch (const std::runtime_error& error) {
    return Survey{.library = cuda::api::kDriverName, .problem = error.what()};
  }
#else
  return std::nullopt;
#endif
}

MeasuredDevice measure_staging(const std::string& device_key, Nanos limit) {
  try {
    return {result_of(injected_launch(command_for(cuda::calibration::kPageableRates + device_key),
                                      settings_for({.only = {"transfers"}})),
                      limit, parse_calibration)};
  } catch (const std::runtime_error& error) {
    return {.problem = std::string("staging could not be measured: ") + error.what()};
  }
}

opencl::calibration::MeasuredSharing measure_sharing(const std::string& device_key, Nanos limit) {
  using namespace opencl::calibration;
  const Nanos deadline = platform::monotonic_time() + limit;
  MeasuredSharing sharing;
  try {
    sharing.native = result_of({command_for(kIdleHandOvers + device_key)}, limit, parse_hand_overs);
    if (!sharing.driver_refuses()) return sharing;
    sharing.provided = result_of(
        injected_launch(command_for(kUsedHandOvers + device_key), settings_for({.only = {"sharing"}})),
        deadline - platform::monotonic_time(), parse_hand_overs);
  } catch (const std::runtime_error& error) {
    sharing.problem = error.what();
  }
  return sharing;
}

MeasuredDevice measure_and_cache(const std::string& platform_name, const std::string& device_key,
                                 Nanos limit) {
  const char* prefix = platform_name == cuda::calibration::kPlatform ? cuda::calibration::kCalibration : "";
  MeasuredDevice measured;
  try {
    measured.figures = result_of({command_for(prefix + device_key)}, limit, parse_calibration);
    const std::filesystem::path path = calibration_path(device_key);
    if (path.empty())
      throw std::runtime_error(platform::why_no_cache_folder() + ", so the figures are not cached");
    if (const std::error_code error = platform::create_folders(path.parent_path()))
      throw std::system_error(error, "cannot write " + path.string());
    platform::OutputFile cache(path);
    cache.write(to_text(*measured.figures));
    cache.commit();
  } catch (const std::runtime_error& error) {
    measured.problem = error.what();
  }
  return measured;
}

}  // namespace backstall::cli
