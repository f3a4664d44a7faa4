// A destination for output that is too large to hold in memory at once.

#pragma once

#include <functional>
#include <string_view>

namespace backstall {

// Called with each chunk of the output, in order.
using Sink = std::function<void(std::string_view)>;

}  // namespace backstall
