#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace backstall {

// Bytes, or with a unit: 512M and 512MiB count in 1024s, 512MB in 1000s. Nothing for any other text.
std::optional<std::uint64_t> parse_byte_size(std::string_view text);

}  // namespace backstall
