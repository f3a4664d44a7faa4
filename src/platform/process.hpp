// The identity of this process and of its machine.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

// TEMPORARY
#include "platform/clock.hpp"
#include "platform/launch.hpp"
#include "platform/streams.hpp"

namespace backstall::platform {

using ProcessId = std::uint32_t;

ProcessId current_process();
ProcessId parent_process();
// The name that this process was started under, without its folder.
std::string program_name();
// This process's arguments, each ended by a NUL.
std::string command_line();

std::string host_name();

// False once the process has ended, even if its parent has not waited for it yet.
bool process_exists(ProcessId process);

// TEMPORARY, down to the end
inline bool is_terminal(int descriptor) { return is_terminal(static_cast<StandardStream>(descriptor)); }
inline int terminal_width(int descriptor) { return terminal_width(static_cast<StandardStream>(descriptor)); }
[[noreturn]] inline void become(const Launch& launch) { exec(launch); }
[[noreturn]] inline void exit_like(const Outcome& outcome) {
  exit_like(Termination{outcome.signal != 0 ? outcome.signal : outcome.exit_code, outcome.signal != 0});
}
void close_inherited_descriptors(const std::vector<int>& except);
std::vector<int> descriptors_leading_to(const std::filesystem::path& path);

}  // namespace backstall::platform
