// OpenGL's functions, which libepoxy loads.

#pragma once

#include <epoxy/gl.h>

namespace example {

inline bool is_desktop_gl() { return epoxy_is_desktop_gl(); }

}  // namespace example
