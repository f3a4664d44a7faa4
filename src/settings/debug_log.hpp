// The debug log: the file that BACKSTALL_LOG names, where the launcher and every process under it say what
// Backstall did.

#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <system_error>

namespace backstall {

inline constexpr const char* kLogVariable = "BACKSTALL_LOG";

// Empty if there is no log.
const std::string& log_path();

// Appends one line: the time, the process's name and number, and the parts. Returns an error only if there is
// a log and it cannot be written.
std::error_code try_log_line(std::initializer_list<std::string_view> parts) noexcept;
// The same, for callers that can do nothing about an error.
inline void log_line(std::initializer_list<std::string_view> parts) noexcept {
  [[maybe_unused]] const std::error_code ignored = try_log_line(parts);
}

}  // namespace backstall
