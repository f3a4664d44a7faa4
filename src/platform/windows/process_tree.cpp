#include "platform/process_tree.hpp"

#include <windows.h>
// These need windows.h first.
#include <psapi.h>
#include <tlhelp32.h>
#include <winternl.h>

#include <algorithm>
#include <set>

#include "platform/windows/handle.hpp"
#include "platform/windows/user.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

constexpr DWORD kLongestPathUnits = 32768;

Handle open_to_query(ProcessId process, DWORD more_access = 0) {
  return Handle(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | more_access, FALSE, process));
}

Handle open_to_read_memory(ProcessId process) {
  return open_to_query(process, PROCESS_QUERY_INFORMATION | PROCESS_VM_READ);
}

// 0 if it is unknown.
std::uint64_t process_start_time(const Handle& process) {
  FILETIME start{};
  FILETIME unused{};
  if (!process || GetProcessTimes(process.get(), &start, &unused, &unused, &unused) == 0) return 0;
  return std::uint64_t{start.dwHighDateTime} << 32 | start.dwLowDateTime;
}

std::filesystem::path image_path_of(const Handle& process) {
  std::wstring path(kLongestPathUnits, L'\0');
  DWORD size = kLongestPathUnits;
  const bool known = process && QueryFullProcessImageNameW(process.get(), 0, path.data(), &size) != 0;
  return path.substr(0, known ? size : 0);
}

// The processes that `is_wanted` and that are no older than `elder`. A process names its parent by a number
// that may have passed to a stranger since, and only their ages tell.
template <class Filter>
std::vector<ProcessId> processes_since(ProcessId elder, Filter is_wanted) {
  const std::uint64_t since = process_start_time(open_to_query(elder));
  const Handle snapshot(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  std::vector<ProcessId> found;
  if (since == 0 || !snapshot) return found;
  PROCESSENTRY32W entry{.dwSize = sizeof entry};
  for (BOOL more = Process32FirstW(snapshot.get(), &entry); more != 0;
       more = Process32NextW(snapshot.get(), &entry)) {
    if (is_wanted(entry) && process_start_time(open_to_query(entry.th32ProcessID)) >= since)
      found.push_back(entry.th32ProcessID);
  }
  return found;
}

template <class Value>
bool read_from_process(const Handle& process, const void* base, std::size_t offset, Value& value) {
  return ReadProcessMemory(process.get(), static_cast<const std::byte*>(base) + offset, &value, sizeof value,
                           nullptr) != 0;
}

}  // namespace

std::optional<ProcessImage> image_of(ProcessId process) {
  const Handle handle = open_to_query(process, SYNCHRONIZE);
  if (!handle) return std::nullopt;
  const bool ended = WaitForSingleObject(handle.get(), 0) == WAIT_OBJECT_0;
  const std::uint64_t birth = process_start_time(handle);
  return ProcessImage{.name = process_name_for(image_path_of(handle)),
                      .instance = ended ? 0 : birth,
                      .ended = ended,
                      .birth = birth};
}

std::string process_name_for(const std::filesystem::path& file) { return utf8(file.filename().native()); }

std::vector<ProcessId> children_of(ProcessId process) {
  return processes_since(process,
                         [&](const PROCESSENTRY32W& each) { return each.th32ParentProcessID == process; });
}

std::filesystem::path executable_of(ProcessId process) { return image_path_of(open_to_query(process)); }

// Windows keeps only the present environment, in the process's own memory.
std::optional<std::string> environment_of(ProcessId process) {
  // The pointer to it follows the last member that winternl.h declares.
  constexpr std::size_t kEnvironmentOffset =
      offsetof(RTL_USER_PROCESS_PARAMETERS, CommandLine) + sizeof(UNICODE_STRING);
  constexpr std::size_t kMaxBytes = 1 << 20;
  const Handle handle = open_to_read_memory(process);
  PROCESS_BASIC_INFORMATION about{};
  const void* parameters = nullptr;
  const std::byte* block = nullptr;
  MEMORY_BASIC_INFORMATION region{};
  if (!handle ||
      NtQueryInformationProcess(handle.get(), ProcessBasicInformation, &about, sizeof about, nullptr) < 0 ||
      !read_from_process(handle, about.PebBaseAddress, offsetof(PEB, ProcessParameters), parameters) ||
      !read_from_process(handle, parameters, kEnvironmentOffset, block) ||
      VirtualQueryEx(handle.get(), block, &region, sizeof region) == 0)
    return std::nullopt;
  const std::size_t readable =
      region.RegionSize - (block - static_cast<const std::byte*>(region.BaseAddress));
  std::wstring entries(std::min(readable, kMaxBytes) / sizeof(wchar_t), L'\0');
  if (ReadProcessMemory(handle.get(), block, entries.data(), entries.size() * sizeof(wchar_t), nullptr) == 0)
    return std::nullopt;
  const std::size_t end = entries.find(std::wstring(2, L'\0'));
  return end != std::wstring::npos ? std::optional(utf8(entries.substr(0, end + 1))) : std::nullopt;
}

std::vector<std::string> files_mapped_by(ProcessId process) {
  constexpr std::size_t kMaxModules = 2048;
  const Handle handle = open_to_read_memory(process);
  std::vector<HMODULE> modules(kMaxModules);
  DWORD bytes = 0;
  if (!handle || EnumProcessModules(handle.get(), modules.data(), kMaxModules * sizeof(HMODULE), &bytes) == 0)
    return {};
  modules.resize(std::min(bytes / sizeof(HMODULE), kMaxModules));
  std::set<std::string> paths;
  std::wstring path(kLongestPathUnits, L'\0');
  for (HMODULE module : modules) {
    if (const DWORD size = GetModuleFileNameExW(handle.get(), module, path.data(), kLongestPathUnits))
      paths.insert(utf8({path.data(), size}));
  }
  return {paths.begin(), paths.end()};
}

bool runs_as_other_user(ProcessId process) {
  const Handle handle = open_to_query(process);
  const std::wstring user = handle ? user_of(handle.get()) : L"";
  return !user.empty() && user != user_of(GetCurrentProcess());
}

bool is_hidden_from(ProcessId /*process*/, const std::string& /*path*/) { return false; }

// Security software objects to reading the memory of the system's processes, so older ones are left alone.
std::vector<ProcessId> processes_with_environment(const std::string& entry) {
  std::vector<ProcessId> found =
      processes_since(current_process(), [](const PROCESSENTRY32W&) { return true; });
  std::erase_if(found, [&](ProcessId process) {
    return ('\0' + environment_of(process).value_or("")).find('\0' + entry + '\0') == std::string::npos;
  });
  return found;
}

ProcessId newest_process() { return 0; }

}  // namespace backstall::platform
