// Asks NVTX, which is compiled into the program, to load the injected library as its tool.

#pragma once

#include <filesystem>

#include "platform/injection.hpp"
#include "settings/settings.hpp"

namespace backstall::nvtx::launch {

void prepare(const std::filesystem::path& program, const Settings& settings, platform::Injection& injection);

}  // namespace backstall::nvtx::launch
