#include "library/programs/common/files.hpp"

#include <filesystem>
#include <stdexcept>
#include <system_error>

namespace backstall::programs {

platform::Mapping map_input(const std::string& path) {
  std::error_code error;
  const bool is_file = std::filesystem::is_regular_file(path, error);
  if (error) throw std::system_error(error, "cannot read " + path);
  if (!is_file) throw std::runtime_error("cannot read " + path + ": it is not a regular file");
  if (std::filesystem::is_empty(path)) throw std::runtime_error(path + " is empty");
  platform::Mapping mapping = platform::Mapping::read_file(path, error);
  if (!mapping) throw std::system_error(error, "cannot read " + path);
  return mapping;
}

}  // namespace backstall::programs
