// What is the same on all systems. The rest is in each system's folder.

#include "platform/temporary_file.hpp"

#include "platform/file_system.hpp"

namespace backstall::platform {

Mapping TemporaryFile::map() const {
  if (size_ == 0) return {};
  std::error_code error;
  Mapping mapping = Mapping::read_file(path(), error);
  if (error) fail(error);
  return mapping;
}

void TemporaryFile::fail(std::error_code error) const {
  throw std::system_error(error, "cannot use a temporary file in " + folder_);
}

TemporaryFolder::~TemporaryFolder() {
  if (!kept_) remove_tree(path_);
}

std::string TemporaryFolder::temporary_prefix() {
  std::error_code error;
  const std::filesystem::path folder = temporary_folder(error);
  if (error) throw std::system_error(error, "cannot use the temporary folder");
  return (absolute_path(folder) / "backstall-").string();
}

}  // namespace backstall::platform
