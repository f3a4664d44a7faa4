// What the wrappers must know about the addresses that GLX and EGL hand out.

#pragma once

#include <cstddef>
#include <string_view>

#include "backends/opengl/egl/error.hpp"

namespace backstall::opengl::native {

// An address serves every context.
inline constexpr std::size_t kMaxAddressesPerName = 1;

inline bool is_function(const void* address) { return address != nullptr; }

// What the program is to call for `real`, whether or not Backstall watches that function.
inline void* adapt(const char* name, void* real) { return egl::wrap_to_track_error(name, real); }

// A further address is that of another library, whose calls go straight to it.
inline void note_unwatched_address(std::string_view /*name*/) {}

}  // namespace backstall::opengl::native
