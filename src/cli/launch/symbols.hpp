// Gives a recording's call stacks their function names, files and lines.

#pragma once

#include "model/run.hpp"

namespace backstall::cli {

// Names every frame of the run's stacks in its manifest, from the modules and debug files on this machine.
void name_call_sites(model::Run& run);

}  // namespace backstall::cli
