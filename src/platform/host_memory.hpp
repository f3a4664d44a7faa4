// The host's memory as a whole.

#pragma once

#include <cstdint>

namespace backstall::platform {

// How much more memory this process could fill without being killed for it, as far as the system tells.
// Trying an allocation is no test, as it usually succeeds beyond this amount.
std::uint64_t available_memory();

// Tunes the allocator so that large blocks grow without a copy, and go back to the system when freed.
void map_large_blocks_separately();

}  // namespace backstall::platform
