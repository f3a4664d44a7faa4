#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace backstall::programs {

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Option {
  std::string name;
  std::string value_name;  // Empty for a flag.
  std::string help;
  std::function<void(const std::string&)> take;
  char letter = 0;
};

struct CommandLine {
  std::string program;
  std::string usage;
  std::string summary;
  std::vector<Option> options;
};

// Parses the options, and calls `body` with the one argument that is none. Reports what either throws.
// Gives the exit status: 1 for a failure, 2 for wrong usage, and 128 plus the number of a signal.
int run_program(const CommandLine& command_line, int argc, char** argv,
                const std::function<void(const std::string&)>& body);

}  // namespace backstall::programs
