// Parses lengths of time, such as 2.5 or 30ms.

#pragma once

#include <optional>
#include <string_view>

#include "base/time.hpp"

namespace backstall {

// Reads a number that is finite and not negative. Returns nothing for any other text.
std::optional<double> parse_amount(std::string_view text);

// Reads such a number of seconds, or one with a unit from ns to h.
std::optional<Nanos> parse_duration(std::string_view text);

}  // namespace backstall
