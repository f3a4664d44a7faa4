#include "platform/fine_timer.hpp"

namespace backstall::platform {

// Linux programs its timer for each sleep, so there is no tick to shorten.
bool has_timer_tick() { return false; }

FineTimer::FineTimer() = default;
FineTimer::~FineTimer() = default;

}  // namespace backstall::platform
