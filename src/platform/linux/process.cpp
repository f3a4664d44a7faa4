#include "platform/process.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>

#include "platform/file.hpp"
#include "platform/process_tree.hpp"

namespace backstall::platform {

ProcessId current_process() { return static_cast<ProcessId>(getpid()); }
ProcessId parent_process() { return static_cast<ProcessId>(getppid()); }
std::string program_name() { return program_invocation_short_name; }
std::string command_line() { return read_small_file("/proc/self/cmdline").value_or(""); }

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool may_change_user() { return geteuid() == 0; }

bool process_exists(ProcessId process) {
  const std::optional<ProcessImage> image = image_of(process);
  return image && !image->ended;
}

}  // namespace backstall::platform
