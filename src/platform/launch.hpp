// Starting programs. To run one in the foreground, as a shell would, see job.hpp.

#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "base/time.hpp"
#include "platform/termination.hpp"

namespace backstall::platform {

struct Launch {
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  // Added to this process's own.
  // Files for the standard streams. With an empty path, the program inherits the stream.
  std::filesystem::path input;
  std::filesystem::path output;
  std::filesystem::path errors;
  std::filesystem::path file;  // What to run, if that is not what the first argument names.
  // On a system where the environment cannot ask for a library, the launcher puts this one into the process.
  // `on_note` then gets a sentence for the user if it could not, or only in part.
  std::filesystem::path injected_library;
  std::function<void(const std::string&)> on_note;
};

class LaunchError : public std::system_error {
 public:
  LaunchError(std::error_code error, const std::string& program)
      : std::system_error(error, "cannot run " + program) {}

  // As in shells: 127 if there is no such program, and 126 if it cannot be run.
  [[nodiscard]] int status() const { return code() == std::errc::no_such_file_or_directory ? 127 : 126; }
};

// The file that running `name` would start. Throws LaunchError if there is none.
std::filesystem::path find_program(const std::string& name);

// Runs a program to its end. Kills it and returns nothing if it outlasts `limit`. Throws LaunchError.
std::optional<ProcessResult> run_with_time_limit(const Launch& launch, Nanos limit);

// Replaces this process with the program. Returns only by throwing LaunchError.
[[noreturn]] void exec(const Launch& launch);

// Ends this process in the same way as another one ended, without running exit handlers.
[[noreturn]] void exit_like(const Termination& termination);

}  // namespace backstall::platform
