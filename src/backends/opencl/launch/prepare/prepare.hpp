// Decides how Backstall gets between a program and OpenCL.

#pragma once

#include <filesystem>

#include "platform/injection.hpp"
#include "settings/settings.hpp"

namespace backstall::opencl::launch {

// Adds the layer, and the shim if it exports all that the real loader does. Where there is no real loader, it
// adds no shim, as the program must not find OpenCL because of Backstall.
void prepare(const std::filesystem::path& program, const Settings& settings, platform::Injection& injection);

}  // namespace backstall::opencl::launch
