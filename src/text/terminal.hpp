// Tells whether an output understands escape sequences.

#pragma once

#include "platform/streams.hpp"

namespace backstall {

// True for a terminal, unless TERM is "dumb".
bool is_capable_terminal(platform::StandardStream stream);

}  // namespace backstall
