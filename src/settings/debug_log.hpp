#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

// The file that BACKSTALL_LOG names, to which the launcher and every process under it add what Backstall did.
namespace backstall {

inline constexpr const char* kLogVariable = "BACKSTALL_LOG";

// Empty if there is no log.
const std::string& log_path();

// Adds one line, made of the parts, behind the time and the process's name and number. False, with errno set,
// if there is a log and it cannot be written.
bool log_line(std::initializer_list<std::string_view> parts) noexcept;

}  // namespace backstall
