#include "platform/display.hpp"

namespace backstall::platform {

// X11 and each Wayland compositor would have to be asked in a way of their own.
Nanos display_period() { return 0; }

}  // namespace backstall::platform
