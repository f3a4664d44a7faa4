// What the wrappers must know about the addresses that WGL hands out.

#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "backends/opengl/wgl/addresses.hpp"

namespace backstall::opengl::native {

// An address holds only for one driver and pixel format, so each address has a wrapper of its own.
inline constexpr std::size_t kMaxAddressesPerName = 6;

using wgl::is_function;

// What the program is to call for `real`, whether or not Backstall watches that function.
inline void* adapt(const char* /*name*/, void* real) { return real; }

// Backstall would see only some of a context's calls, and so take wrong objects to be bound. It must stop.
inline void note_unwatched_address(std::string_view name) {
  throw std::length_error("WGL gave too many different addresses for " + std::string(name));
}

}  // namespace backstall::opengl::native
