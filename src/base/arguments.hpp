// Finds one of a call's arguments by its type or its position.

#pragma once

#include <cstddef>
#include <type_traits>

namespace backstall::parameters {

template <class T, class... Arguments>
inline constexpr bool kHas = (std::is_same_v<T, Arguments> || ...);

template <class T, class... Arguments>
consteval std::size_t position_of() {
  std::size_t position = 0;
  static_cast<void>(((std::is_same_v<T, Arguments> || (++position, false)) || ...));
  return position;
}

template <std::size_t Position, class First, class... Rest>
constexpr auto& nth(First& first, [[maybe_unused]] Rest&... rest) {
  if constexpr (Position == 0) {
    return first;
  } else {
    return nth<Position - 1>(rest...);
  }
}

// The first argument of type T; zero if there is none.
template <class T, class... Arguments>
constexpr T argument([[maybe_unused]] Arguments... arguments) {
  if constexpr (kHas<T, Arguments...>) {
    return nth<position_of<T, Arguments...>()>(arguments...);
  } else {
    return T{};
  }
}

// Overwrites the first argument of type T, if there is one.
template <class T, class... Arguments>
constexpr void replace([[maybe_unused]] T value, [[maybe_unused]] Arguments&... arguments) {
  if constexpr (kHas<T, Arguments...>) nth<position_of<T, Arguments...>()>(arguments...) = value;
}

}  // namespace backstall::parameters
