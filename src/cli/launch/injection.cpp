#include "cli/launch/injection.hpp"

#include <filesystem>
#include <system_error>
#include <utility>

#include "backends/cuda/launch/prepare.hpp"
#include "backends/nvtx/launch/prepare.hpp"
#include "backends/opencl/launch/environment.hpp"
#include "backends/opencl/launch/prepare/prepare.hpp"
#include "backends/opengl/launch/prepare/prepare.hpp"
#include "platform/file_system.hpp"
#include "platform/injection.hpp"
#include "platform/streams.hpp"
#include "settings/debug_log.hpp"
#include "settings/notes.hpp"
#include "text/printable.hpp"

namespace backstall::cli {

platform::Launch injected_launch(const std::vector<std::string>& program, const Settings& settings,
                                 std::vector<std::string>* notes) {
  const std::filesystem::path file = platform::find_program(program.front());
  platform::Injection injection;
  for (const auto prepare :
       {cuda::launch::prepare, opengl::launch::prepare, opencl::launch::prepare, nvtx::launch::prepare})
    prepare(file, settings, injection);

  if (const std::error_code error = try_log_line({"starting ", program.front(), ", ", settings.summary()}))
    throw std::system_error(error, "cannot write " + log_path() + ", which BACKSTALL_LOG names");
  for (const std::string& note : injection.notes) {
    log_line({note});
    if (notes != nullptr) notes->push_back(note);
  }

  platform::Launch launch{program, settings.to_environment()};
  // The path must be absolute, as the program may change its current folder.
  if (!log_path().empty()) launch.environment[kLogVariable] = platform::absolute_path(log_path()).string();
  launch.on_note = [settings, is_told = false](const std::string& note) mutable {
    leave_note(settings, note);
    // There will be no report to say it. `compare` starts the program many times.
    if (!settings.records() && !std::exchange(is_told, true))
      platform::write_to_standard_error("backstall: " + printable(note) + "\n");
  };
  platform::inject(injection, launch);
  return launch;
}

std::vector<std::string> variables_that_inject() {
  std::vector<std::string> names = platform::injection_variables();
  names.emplace_back(opencl::launch::kLayersVariable);
  return names;
}

}  // namespace backstall::cli
