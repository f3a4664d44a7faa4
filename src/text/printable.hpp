// Makes text safe to show in a terminal, and measures how wide it is there.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace backstall {

// Replaces control characters, bidirectional overrides and invalid UTF-8 with escapes such as \x1b, so that
// text from a recorded program or an imported file cannot control the terminal. A tab becomes a space.
std::string printable(std::string_view text);

// The columns that printable text takes: two for an East Asian wide character, none for a combining mark.
std::size_t display_width(std::string_view text);

}  // namespace backstall
