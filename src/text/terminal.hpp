// Tells whether an output understands escape sequences.

#pragma once

#include "platform/streams.hpp"

// TEMPORARY: include the ones that you use instead of this file.
#include "platform/clock.hpp"
#include "text/printable.hpp"
#include "text/progress_bar.hpp"
#include "text/screen.hpp"

namespace backstall {

// True for a terminal, unless TERM is "dumb".
bool is_capable_terminal(platform::StandardStream stream);

}  // namespace backstall
