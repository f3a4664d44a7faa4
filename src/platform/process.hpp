// The identity of this process and of its machine.

#pragma once

#include <cstdint>
#include <string>

namespace backstall::platform {

using ProcessId = std::uint32_t;

ProcessId current_process();
ProcessId parent_process();
// The ThreadId of the thread that this process started with.
std::uint32_t main_thread();
// The name that this process was started under, without its folder.
std::string program_name();
// This process's arguments, each ended by a NUL.
std::string command_line();

std::string host_name();

// Whether this process has the right to become another user.
bool may_change_user();

// False once the process has ended, even if its parent has not waited for it yet.
bool process_exists(ProcessId process);

}  // namespace backstall::platform
