// Sets Backstall up inside a process, and puts the OpenCL layer stack in front of a loader.

#pragma once

#include <string_view>

#include "backends/opencl/api/table.hpp"

namespace backstall::inject {

// Whether the program's calls come through the shim, or through a loader that took Backstall as a layer.
enum class Way { kShim, kLayer };

// How Backstall got in front of a loader.
struct AttachSite {
  Way way;
  std::string_view loader;  // Its path.
  // Some of the loader's functions can be called without passing through Backstall.
  bool can_be_bypassed = false;
};

// Every function that the library exports calls this before it attaches. Later calls do nothing.
void init_once() noexcept;

// Puts the layers that the settings ask for in front of `driver`, and returns the top of the stack. A process
// has one stack, so the result is null for a second loader, and for one that is behind the shim already.
const opencl::api::Table* attach(const opencl::api::Table& driver, const AttachSite& site) noexcept;

// Stops the recorder's thread from calling the driver.
void detach() noexcept;

// False if a thread may have been killed inside the layers, as the process ends, and have left a lock held.
bool layers_are_usable() noexcept;

// The library's last work at the process's exit.
void shut_down() noexcept;

}  // namespace backstall::inject
