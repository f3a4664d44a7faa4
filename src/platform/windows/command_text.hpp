// The command line of a new process. Windows passes one text, which each program splits by rules of its own.

#pragma once

#include <string>
#include <vector>

namespace backstall::platform {

// If `arguments` are the last of this process's own, this is their text exactly as it was given. Otherwise
// they are quoted for the C runtime's rules.
std::wstring command_text_for(const std::vector<std::string>& arguments);

}  // namespace backstall::platform
