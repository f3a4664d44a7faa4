// Reads the notes that a run's processes have left in its spool, such as on a child that was not entered.

#pragma once

#include <string>

#include "trace/manifest.hpp"

namespace backstall::trace {

// Adds each sentence once, and only a few of them, as a build may start thousands of processes.
void add_spooled_notes(const std::string& folder, Manifest& manifest);

}  // namespace backstall::trace
