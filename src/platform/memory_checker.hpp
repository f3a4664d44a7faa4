// Hints for a memory checker that the program may be running under.

#pragma once

#include <native_memory_checker.hpp>

namespace backstall::platform {

// A correct program may give the driver bytes that it never set, such as a struct's padding. This keeps a
// memory checker from reporting what Backstall does with a value that was computed from those bytes.
template <class T>
void mark_as_defined(T& value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the value may be a handle.
  native::mark_as_defined(static_cast<void*>(&value), sizeof(T));
}

}  // namespace backstall::platform
