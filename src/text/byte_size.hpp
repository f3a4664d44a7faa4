// Parses sizes such as 512M.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace backstall {

// Reads a number of bytes, or a number with a unit: 512M and 512MiB count in 1024s, and 512MB in 1000s.
// Returns nothing for any other text.
std::optional<std::uint64_t> parse_byte_size(std::string_view text);

}  // namespace backstall
