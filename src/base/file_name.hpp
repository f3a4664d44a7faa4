// Taking apart a path that a recording or a process gave. It may come from another system, so this goes by
// the path's own form, where std::filesystem would go by the host's rules.

#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/ascii.hpp"

namespace backstall {

// Whether the path is written as "C:\x", "C:/x", "\\host\x" or "folder\x". Both slashes then separate
// folders, and case does not matter.
inline bool is_dos_path(std::string_view path) {
  return !path.starts_with('/') && (path.find('\\') != std::string_view::npos || path.find(":/") == 1);
}

inline std::string file_name_of(std::string_view path) {
  return std::string(path.substr(path.find_last_of(is_dos_path(path) ? "/\\" : "/") + 1));
}

// The file's name without ".exe".
inline std::string program_name_of(std::string_view path) {
  constexpr std::string_view kExtension = ".exe";
  const std::string name = file_name_of(path);
  const bool has_extension = name.size() > kExtension.size() && to_lower(name).ends_with(kExtension);
  return name.substr(0, name.size() - (has_extension ? kExtension.size() : 0));
}

// A form in which equal paths are equal strings, with "/" between folders.
inline std::string comparable_path(std::string_view path) {
  if (!is_dos_path(path)) return std::string(path);
  std::string result = to_lower(path.substr(path.starts_with(R"(\\?\)") ? 4 : 0));
  std::ranges::replace(result, '\\', '/');
  return result;
}

}  // namespace backstall
