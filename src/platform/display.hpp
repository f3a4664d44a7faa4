// What the system says about its display.

#pragma once

#include "base/time.hpp"

namespace backstall::platform {

// The time between two refreshes of the main display; 0 if it is unknown. It may load the window system's
// libraries, so it is not for use inside the program.
Nanos display_period();

}  // namespace backstall::platform
