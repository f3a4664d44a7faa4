#include "cli/doctor/measured.hpp"

#include <filesystem>

#include "cli/launch/injection.hpp"
#include "platform/modules.hpp"
#include "platform/output_file.hpp"
#include "platform/process.hpp"
#include "platform/spool_file.hpp"
#include "text/units.hpp"

namespace backstall::cli {

namespace {

std::vector<std::string> measuring(const std::string& what) {
  return {platform::executable_path(), "measure", what};
}

// What `parse` makes of the output. Throws std::runtime_error, saying why, if that is nothing.
template <class Parse>
auto result_of(platform::Launch launch, Nanos limit, Parse&& parse) {
  // Without names, so that nothing is left of a measurement that is interrupted.
  const platform::SpoolFile output;
  const platform::SpoolFile errors;
  launch.input = "/dev/null";
  launch.output = output.path();
  launch.errors = errors.path();
  limit = std::max<Nanos>(limit, 0);
  const std::optional<platform::Outcome> outcome = platform::run_with_time_limit(launch, limit);
  if (!outcome) throw std::runtime_error("the measurement did not end within " + time_text(limit));
  if (auto result = parse(platform::read_small_file(launch.output).value_or(""))) return result;
  if (outcome->signal != 0)
    throw std::runtime_error("the driver crashed with " + platform::signal_name(outcome->signal));
  const std::string said = platform::read_small_file(launch.errors).value_or("");
  throw std::runtime_error(said.substr(0, said.find('\n')));
}

}  // namespace

MeasuredSharing measure_sharing(const std::string& device_key, Nanos limit) {
  const Nanos deadline = platform::monotonic_time() + limit;
  MeasuredSharing sharing;
  try {
    sharing.native = result_of({measuring(kIdleHandOvers + device_key)}, limit, parse_hand_overs);
    if (sharing.native->window_system.empty() || !sharing.native->samples.empty()) return sharing;
    sharing.provided = result_of(
        injected_launch(measuring(kUsedHandOvers + device_key), settings_for({.only = {"sharing"}})),
        deadline - platform::monotonic_time(), parse_hand_overs);
  } catch (const std::runtime_error& error) {
    sharing.problem = error.what();
  }
  return sharing;
}

Measured measure_and_cache(const std::string& device_key, Nanos limit) {
  Measured measured;
  try {
    measured.figures = result_of({measuring(device_key)}, limit, parse_calibration);
    const std::filesystem::path path = calibration_path(device_key);
    if (path.empty())
      throw std::runtime_error("neither HOME nor XDG_CACHE_HOME is set, so the figures are not cached");
    std::filesystem::create_directories(path.parent_path());
    platform::OutputFile cache(path);
    cache.write(to_text(*measured.figures));
    cache.commit();
  } catch (const std::runtime_error& error) {
    measured.problem = error.what();
  }
  return measured;
}

}  // namespace backstall::cli
