// The last part of a path that a recording or a process gave.

#pragma once

#include <string>
#include <string_view>

namespace backstall {

inline std::string file_name_of(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace backstall
