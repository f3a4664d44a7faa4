// Estimates how much longer a program ran because it was recorded.

#pragma once

#include "model/run.hpp"

namespace backstall::model {

// Backstall's time on the thread where it took most. The run grew by less if that thread would have waited
// for the device in any case. A replay cannot tell that: it takes the device to work while the host enqueues,
// but many drivers hold the work back until a flush.
Nanos recording_cost(const Run& run);

}  // namespace backstall::model
