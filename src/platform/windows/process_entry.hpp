// Getting the injected library into a process that was started suspended.

#pragma once

#include <windows.h>

#include <filesystem>
#include <functional>
#include <string>

namespace backstall::platform {

// A process that could not load the library would fail to start, so such a one is left as it is, and `note`
// gets a sentence that says why. The process stays suspended.
void enter_process(const PROCESS_INFORMATION& process, const std::filesystem::path& library,
                   const std::function<void(const std::string&)>& note) noexcept;

}  // namespace backstall::platform
