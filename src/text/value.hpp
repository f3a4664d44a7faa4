// Named values, as findings give their evidence and as JSON shows it.

#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace backstall {

// Seconds and ratios are doubles, counts and bytes are integers, and what is unknown is the monostate.
using Value =
    std::variant<std::monostate, bool, std::uint64_t, double, std::string, std::vector<std::string>>;
using Fields = std::vector<std::pair<std::string, Value>>;

}  // namespace backstall
