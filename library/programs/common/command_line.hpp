// The options, help, error messages and exit statuses that the library's two programs share.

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

// Parses the options, and calls `body` with the input file. Prints any exception from either. Returns the
// exit status: 1 for a failure, 2 for wrong usage, or 128 plus the number of a signal.
int run_program(const CommandLine& command_line, int argc, char** argv,
                const std::function<void(const std::string&)>& body);

}  // namespace backstall::programs
