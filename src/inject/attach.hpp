#pragma once

#include <string_view>

#include "backends/opencl/api/table.hpp"

namespace backstall::inject {

enum class Way { kStandIn, kLayer };

// How Backstall got in front of a loader.
struct Entrance {
  Way way;
  std::string_view loader;  // Its path.
  // Some of the loader's functions can be called without passing this way.
  bool can_be_bypassed = false;
};

// What every way in needs first. Later calls do nothing.
void init_once() noexcept;

// Puts the links that the settings ask for in front of `driver`. There is one chain a process: a loader that
// also takes our layer, or a second loader, gets null.
const opencl::api::Table* attach(const opencl::api::Table& driver, const Entrance& entrance) noexcept;

// Stops our own thread from calling the driver.
void detach() noexcept;

}  // namespace backstall::inject
