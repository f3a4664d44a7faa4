// This process's environment variables, and the folders that they name.

#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace backstall::platform {

// Nothing if the variable is not set.
std::optional<std::string> find_environment_variable(const char* name);
// Empty if the variable is not set.
std::string environment_variable(const char* name);
std::map<std::string, std::string> environment_variables_starting_with(std::string_view prefix);
// With no value, it removes the variable. No other thread may use the environment meanwhile.
void set_environment_variable(const char* name, const std::optional<std::string>& value);

// Joins two lists of paths in the way that the system's search paths are written. Either may be empty.
std::string join_path_lists(const std::string& first, const std::string& second);

// Where this user's programs cache files; empty if the environment does not tell.
std::filesystem::path cache_folder();
// The reason to give the user if there is no cache folder.
std::string why_no_cache_folder();

}  // namespace backstall::platform
