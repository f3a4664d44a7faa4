// Names a run's program as its user would: by the script, and not by its interpreter or a wrapper.

#pragma once

#include <string>

#include "model/run.hpp"

namespace backstall::report {

// The program or script that made the most calls, without its folder.
std::string program_name(const model::Run& run);

std::string process_name(const model::Run& run, model::Index process);

}  // namespace backstall::report
