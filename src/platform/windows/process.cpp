#include "platform/process.hpp"

#include <windows.h>
#include <winternl.h>

#include <array>

#include "platform/process_tree.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

// The loader sets up a program and the DLLs that it imports on the main thread.
const DWORD kLoadingThread = GetCurrentThreadId();

}  // namespace

ProcessId current_process() { return GetCurrentProcessId(); }

ProcessId parent_process() {
  PROCESS_BASIC_INFORMATION about{};
  NtQueryInformationProcess(GetCurrentProcess(), ProcessBasicInformation, &about, sizeof about, nullptr);
  return static_cast<ProcessId>(about.InheritedFromUniqueProcessId);
}

std::uint32_t main_thread() { return kLoadingThread; }

std::string program_name() { return process_name_for(executable_of(current_process())); }

std::string host_name() {
  std::array<wchar_t, 256> name{};
  DWORD size = name.size();
  return GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size) != 0 ? utf8(name.data()) : "";
}

// A thread can act as another user, but a process keeps the user that it started with.
bool may_change_user() { return false; }

}  // namespace backstall::platform
