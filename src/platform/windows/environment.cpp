// Each C library in a process has a copy of the environment, so this reads the process's own.

#include "platform/environment.hpp"

#include <cstdlib>
#include <memory>

#include "base/ascii.hpp"
#include "platform/caller_state.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {

std::optional<std::string> find_environment_variable(const char* name) {
  const SavedErrorState saved;
  const std::wstring wide_name = wide(name);
  // The size of an empty value is 1, for its NUL.
  if (GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0) == 0) return std::nullopt;
  return utf8(text_from(
      [&](wchar_t* buffer, DWORD size) { return GetEnvironmentVariableW(wide_name.c_str(), buffer, size); }));
}

// Names are the same in any case, so they are given in upper case.
std::map<std::string, std::string> environment_variables_starting_with(std::string_view prefix) {
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(GetEnvironmentStringsW(),
                                                                           FreeEnvironmentStringsW);
  const std::string start = to_upper(prefix);
  std::map<std::string, std::string> variables;
  for (const wchar_t* next = block.get(); next != nullptr && *next != L'\0'; next += std::wcslen(next) + 1) {
    const std::string entry = utf8(next);
    // The names under which cmd.exe keeps each drive's current folder begin with "=".
    const std::size_t equals = entry.find('=', 1);
    const std::string name = to_upper(entry.substr(0, equals));
    if (equals != std::string::npos && name.starts_with(start))
      variables.emplace(name, entry.substr(equals + 1));
  }
  return variables;
}

void set_environment_variable(const char* name, const std::optional<std::string>& value) {
  const std::wstring wide_value = wide(value.value_or(""));
  // The first call is for the C library's copy, which cannot hold an empty value.
  _wputenv((wide(name) + L"=" + wide_value).c_str());
  SetEnvironmentVariableW(wide(name).c_str(), value ? wide_value.c_str() : nullptr);
}

std::string join_path_lists(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : ";") + second;
}

std::filesystem::path cache_folder() { return environment_variable("LOCALAPPDATA"); }

std::string why_no_cache_folder() { return "LOCALAPPDATA is not set"; }

}  // namespace backstall::platform
