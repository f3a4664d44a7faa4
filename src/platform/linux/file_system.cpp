#include "platform/file_system.hpp"

namespace backstall::platform {

std::filesystem::path absolute_path(const std::filesystem::path& path) { return absolute(path); }

FileKind kind_of_file(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  if (is_directory(status)) return FileKind::kFolder;
  if (is_other(status)) return FileKind::kDeviceOrPipe;
  return exists(status) ? FileKind::kFile : FileKind::kMissing;
}

std::optional<std::int64_t> modification_time(const std::filesystem::path& path) {
  std::error_code missing;
  const std::int64_t time = std::filesystem::last_write_time(path, missing).time_since_epoch().count();
  return missing ? std::nullopt : std::optional(time);
}

std::vector<std::string> names_in_folder(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (std::filesystem::directory_iterator each(folder, ignored), end; each != end; each.increment(ignored))
    names.push_back(each->path().filename().string());
  return names;
}

bool file_name_starts_with(const std::string& name, const std::string& prefix) {
  return name.starts_with(prefix);
}

std::error_code create_folders(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  return error;
}

void remove_tree(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::filesystem::path temporary_folder(std::error_code& error) {
  return std::filesystem::temp_directory_path(error);
}

}  // namespace backstall::platform
