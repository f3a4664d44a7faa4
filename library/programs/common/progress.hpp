#pragma once

#include <functional>

namespace backstall::programs {

struct Interrupted {
  int signal;
};

// The first request to end then only takes effect in stop_if_interrupted(), so that drafts are cleaned away.
void catch_interruptions();
// Throws Interrupted.
void stop_if_interrupted();

// Gets the share that is done. It may throw, to end the work.
using Progress = std::function<void(double)>;

// Draws a bar for as long as it lives, and stops the work at an interruption.
Progress progress_bar(const char* label);

}  // namespace backstall::programs
