// TEMPORARY

#pragma once

#include "platform/caller_state.hpp"
#include "platform/file_helper.hpp"
#include "platform/linux/private_descriptors.hpp"

namespace backstall::platform {

inline void start_descriptor_helper(void (*on_start)()) { start_file_helper(on_start); }
inline void stop_descriptor_helper() { stop_file_helper(); }

}  // namespace backstall::platform
