#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Other processes of this user, as seen from outside. Any of them may end at any moment.
namespace backstall::platform {

// The program that a process runs.
struct ProcessImage {
  std::string name;
  // Tells it from the one before an exec. 0 until it is loaded, and once it has ended.
  std::uint64_t stack = 0;
  bool only_forked = false;
  bool ended = false;
  bool stopped = false;  // By a signal, and not by a debugger.
};

// Nothing if there is no such process.
std::optional<ProcessImage> image_of(std::uint32_t process);
// From the text of /proc/PID/stat.
std::optional<ProcessImage> parse_process_status(std::string_view text);

std::vector<std::uint32_t> children_of(std::uint32_t process);
// A path by which its executable can be read.
std::string executable_of(std::uint32_t process);
// As it started: entries that each end in a NUL. Nothing if it is hidden, or the program has written over it.
std::optional<std::string> environment_of(std::uint32_t process);

// Changes when any process or thread starts. 0 where the system does not tell.
std::uint32_t newest_process();

}  // namespace backstall::platform
