// Maps the programs' input files into memory.

#pragma once

#include <span>
#include <string>
#include <string_view>

#include "platform/file.hpp"

namespace backstall::programs {

// Throws std::runtime_error, which names the file and the cause.
platform::Mapping map_input(const std::string& path);

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace backstall::programs
