// Linux's inline part of platform/memory_checker.hpp, where the memory checker is Valgrind.

#pragma once

#include <cstddef>

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#endif

namespace backstall::platform::native {

inline void mark_as_defined([[maybe_unused]] void* address, [[maybe_unused]] std::size_t size) {
#ifdef VALGRIND_MAKE_MEM_DEFINED
  VALGRIND_MAKE_MEM_DEFINED(address, size);
#endif
}

}  // namespace backstall::platform::native
