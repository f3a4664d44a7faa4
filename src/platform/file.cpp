// What is the same on all systems. The rest is in each system's folder.

#include "platform/file.hpp"

namespace backstall::platform {

Mapping Mapping::read_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return read_file(path, ignored);
}

}  // namespace backstall::platform
