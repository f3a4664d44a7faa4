// Shows the programs' progress, and stops their work cleanly when they are interrupted.

#pragma once

#include <functional>

namespace backstall::programs {

struct Interrupted {
  int signal;
};

// After this, the first SIGINT, SIGTERM or SIGHUP takes effect only in stop_if_interrupted(), so that
// unfinished output files are removed. A second one ends the program at once.
void catch_interruptions();
// Throws Interrupted.
void stop_if_interrupted();

// Called with the fraction that is done. It may throw, to end the work.
using Progress = std::function<void(double)>;

// Draws a bar for as long as it lives, and stops the work at an interruption.
Progress progress_bar(const char* label);

}  // namespace backstall::programs
