// The functions of Windows itself that the injected library intercepts: those that start a process, so that
// it follows the program's children, and the one that ends this process.

#pragma once

#include <map>
#include <string>

#include "platform/windows/export_hooks.hpp"

namespace backstall::platform {

// Call it once. A child whose environment lacks any of `variables` gets it. `note` gets a sentence for the
// user on each child that cannot be entered.
ExportHooks system_hooks(std::map<std::string, std::string> variables, void (*note)(const std::string&));

}  // namespace backstall::platform
