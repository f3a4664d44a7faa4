// Upgrades the records of format 1, which held OpenCL's flags and Linux's error numbers.

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "trace/format/block.hpp"

namespace backstall::trace::format1 {

// Returns the block in the current format. Its records lie in `storage`.
Block upgrade_block(const Block& block, std::vector<std::byte>& storage);

StopCause stop_cause_of(std::uint32_t linux_errno);

}  // namespace backstall::trace::format1
