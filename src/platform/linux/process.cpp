#include "platform/process.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>

#include "platform/file.hpp"

namespace backstall::platform {

ProcessId current_process() { return static_cast<ProcessId>(getpid()); }
ProcessId parent_process() { return static_cast<ProcessId>(getppid()); }
std::uint32_t main_thread() { return current_process(); }
std::string program_name() { return program_invocation_short_name; }
std::string command_line() { return read_small_file("/proc/self/cmdline").value_or(""); }

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool may_change_user() { return geteuid() == 0; }

}  // namespace backstall::platform
