// Windows' inline part of platform/memory_checker.hpp. No memory checker there takes hints.

#pragma once

#include <cstddef>

namespace backstall::platform::native {

inline void mark_as_defined(void*, std::size_t) {}

}  // namespace backstall::platform::native
