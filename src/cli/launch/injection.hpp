// Puts together what each backend needs in the program's process.

#pragma once

#include <string>
#include <vector>

#include "platform/launch.hpp"
#include "settings/settings.hpp"

namespace backstall::cli {

// How to start `program` with the injected library inside it. `notes` gets a sentence on each thing that
// cannot be watched. Throws platform::LaunchError if there is no such program, and std::system_error if
// BACKSTALL_LOG names a file that cannot be written.
platform::Launch injected_launch(const std::vector<std::string>& program, const Settings& settings,
                                 std::vector<std::string>* notes = nullptr);

// A process that has none of these environment variables does not load the injected library.
std::vector<std::string> variables_that_inject();

}  // namespace backstall::cli
