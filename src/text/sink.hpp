#pragma once

#include <functional>
#include <string_view>

namespace backstall {

// Takes an output chunk by chunk.
using Sink = std::function<void(std::string_view)>;

}  // namespace backstall
