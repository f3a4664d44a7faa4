#pragma once

#include "cli/commands.hpp"
#include "platform/process.hpp"
#include "settings/settings.hpp"

namespace backstall::cli {

// "waits, transfers, ...".
std::string fix_names();

// Throws UsageError for a name that is no fix's.
Settings settings_for(const FixChoice& fixes);

// How to start `program` with the injected part inside it. Throws platform::LaunchError if there is no such
// program. `notes` gets a sentence on what cannot be watched. Throws std::system_error if BACKSTALL_LOG names
// a file that cannot be written.
platform::Launch injected_launch(const std::vector<std::string>& program, Settings settings,
                                 std::vector<std::string>* notes = nullptr);

std::string injected_library_path();
std::string signal_witness_path();

// OPENCL_LAYERS without Backstall's own.
std::string user_layers();

}  // namespace backstall::cli
