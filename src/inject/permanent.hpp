// For objects that are never destroyed, as programs call their drivers from their exit handlers.

#pragma once

#include <utility>

#include "runtime/runtime.hpp"

namespace backstall::inject {

template <class T, class... Arguments>
T& make_permanent(Arguments&&... arguments) {
  T* object = new T(std::forward<Arguments>(arguments)...);
  runtime::keep_reachable(object);
  return *object;
}

}  // namespace backstall::inject
