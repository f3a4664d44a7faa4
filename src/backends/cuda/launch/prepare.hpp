// Decides how Backstall gets between a program and CUDA.

#pragma once

#include <filesystem>

#include "platform/injection.hpp"
#include "settings/settings.hpp"

namespace backstall::cuda::launch {

// Adds the shim, if the program would find a driver and the settings need it.
void prepare(const std::filesystem::path& program, const Settings& settings, platform::Injection& injection);

}  // namespace backstall::cuda::launch
