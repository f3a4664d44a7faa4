#include "cli/doctor/measured.hpp"

#include <filesystem>

#include "cli/launch/injection.hpp"
#include "model/units.hpp"
#include "os/modules.hpp"
#include "os/output_file.hpp"
#include "os/process.hpp"
#include "os/spool_file.hpp"

namespace backstall::cli {

namespace {

std::vector<std::string> measuring(const std::string& what) {
  return {os::executable_path(), "measure", what};
}

// What `parse` makes of the output. Throws std::runtime_error, saying why, if that is nothing.
template <class Parse>
auto result_of(os::Launch launch, Nanos limit, Parse&& parse) {
  // Without names, so that nothing is left of a measurement that is interrupted.
  const os::SpoolFile output;
  const os::SpoolFile errors;
  launch.input = "/dev/null";
  launch.output = output.path();
  launch.errors = errors.path();
  limit = std::max<Nanos>(limit, 0);
  const std::optional<os::Outcome> outcome = os::Child(launch).wait_for(limit);
  if (!outcome) throw std::runtime_error("the measurement did not end within " + model::time_text(limit));
  if (auto result = parse(os::read_small_file(launch.output).value_or(""))) return result;
  if (outcome->signal != 0)
    throw std::runtime_error("the driver crashed with " + os::signal_name(outcome->signal));
  const std::string said = os::read_small_file(launch.errors).value_or("");
  throw std::runtime_error(said.substr(0, said.find('\n')));
}

}  // namespace

MeasuredSharing measure_sharing(const std::string& device_key, Nanos limit) {
  const Nanos deadline = os::monotonic_time() + limit;
  MeasuredSharing sharing;
  try {
    sharing.native = result_of({measuring(kIdleHandOvers + device_key)}, limit, parse_hand_overs);
    if (sharing.native->window_system.empty() || !sharing.native->samples.empty()) return sharing;
    sharing.provided = result_of(
        injected_launch(measuring(kUsedHandOvers + device_key), settings_for({.only = {"sharing"}})),
        deadline - os::monotonic_time(), parse_hand_overs);
  } catch (const std::runtime_error& error) {
    sharing.problem = error.what();
  }
  return sharing;
}

Measured measure_and_cache(const std::string& device_key, Nanos limit) {
  Measured measured;
  try {
    measured.figures = result_of({measuring(device_key)}, limit, device::parse_calibration);
    const std::filesystem::path path = device::calibration_path(device_key);
    if (path.empty())
      throw std::runtime_error("neither HOME nor XDG_CACHE_HOME is set, so the figures are not cached");
    std::filesystem::create_directories(path.parent_path());
    os::OutputFile cache(path);
    cache.write(device::to_text(*measured.figures));
    cache.commit();
  } catch (const std::runtime_error& error) {
    measured.problem = error.what();
  }
  return measured;
}

}  // namespace backstall::cli
