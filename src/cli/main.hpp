// What each system's entry point calls.

#pragma once

#include <string>
#include <vector>

namespace backstall::cli {

// Runs the command that the arguments name, and gives the exit status. They are UTF-8, and do not include the
// name of Backstall itself.
int run_command_line(std::vector<std::string> words);

}  // namespace backstall::cli
