// Presents a recording of an older format as one of the current format.

#pragma once

#include <memory>

#include "trace/recording.hpp"

namespace backstall::trace {

// The result has the table of functions that format 1 implied, and upgrades each block as it is read.
std::unique_ptr<Recording> upgrade_format1(std::unique_ptr<Recording> old);

}  // namespace backstall::trace
