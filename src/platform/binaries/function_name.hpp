// The name under which a call site's function is shown.

#pragma once

#include <string>

namespace backstall::platform {

// Demangles a function's name, and drops its parameters and template arguments, which can fill a screen. Null
// gives an empty name.
std::string short_name(const char* symbol);

}  // namespace backstall::platform
