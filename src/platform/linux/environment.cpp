#include "platform/environment.hpp"

#include <unistd.h>

#include <cstdlib>

namespace backstall::platform {

std::optional<std::string> find_environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::map<std::string, std::string> environment_variables_starting_with(std::string_view prefix) {
  std::map<std::string, std::string> variables;
  // After clearenv there is no list at all.
  for (char** next = environ; next != nullptr && *next != nullptr; ++next) {
    const std::string_view entry = *next;
    if (!entry.starts_with(prefix)) continue;
    const std::size_t equals = entry.find('=');
    if (equals != std::string_view::npos)
      variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return variables;
}

void set_environment_variable(const char* name, const std::optional<std::string>& value) {
  unsetenv(name);
  if (value) setenv(name, value->c_str(), 1);
}

// An empty entry in a search path would mean the current folder.
std::string join_path_lists(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : ":") + second;
}

std::filesystem::path cache_folder() {
  if (std::string cache = environment_variable("XDG_CACHE_HOME"); cache.starts_with('/')) return cache;
  const std::string home = environment_variable("HOME");
  return home.empty() ? home : home + "/.cache";
}

std::string why_no_cache_folder() { return "neither HOME nor XDG_CACHE_HOME is set"; }

}  // namespace backstall::platform
