// How much of the processor this process may use.

#pragma once

namespace backstall::platform {

// The cores that this process may keep busy, given its affinity and any quota of its container.
int usable_cores();

}  // namespace backstall::platform
