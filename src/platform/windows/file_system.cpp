#include "platform/file_system.hpp"

#include <memory>

#include "platform/output_file.hpp"
#include "platform/windows/handle.hpp"
#include "platform/windows/open_file.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {

std::filesystem::path absolute_path(const std::filesystem::path& path) {
  std::wstring full = text_from(
      [&](wchar_t* buffer, DWORD size) { return GetFullPathNameW(path.c_str(), size, buffer, nullptr); });
  if (full.empty())
    throw std::filesystem::filesystem_error("cannot find the full path", path,
                                            windows_error(ERROR_INVALID_NAME));
  return full;
}

FileKind kind_of_file(const std::filesystem::path& path) {
  if (is_device_or_pipe(path)) return FileKind::kDeviceOrPipe;
  const DWORD attributes = GetFileAttributesW(unlimited_path(path).c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) return FileKind::kMissing;
  return (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? FileKind::kFolder : FileKind::kFile;
}

std::optional<std::int64_t> modification_time(const std::filesystem::path& path) {
  if (is_device_or_pipe(path)) return std::nullopt;
  const File file = open_file(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  FILE_BASIC_INFO about{};
  if (!file || GetFileInformationByHandleEx(handle_of(file), FileBasicInfo, &about, sizeof about) == 0)
    return std::nullopt;
  return about.LastWriteTime.QuadPart;
}

std::vector<std::string> names_in_folder(const std::filesystem::path& folder) {
  WIN32_FIND_DATAW entry{};
  HANDLE first = FindFirstFileW(unlimited_path(folder / "*").c_str(), &entry);
  if (first == INVALID_HANDLE_VALUE) return {};
  const std::unique_ptr<void, decltype(&FindClose)> search(first, FindClose);
  std::vector<std::string> names;
  do {
    if (std::string name = utf8(entry.cFileName); name != "." && name != "..")
      names.push_back(std::move(name));
  } while (FindNextFileW(search.get(), &entry) != 0);
  return names;
}

bool file_name_starts_with(const std::string& name, const std::string& prefix) {
  const std::wstring start = wide(prefix);
  return equal_ignoring_case(wide(name).substr(0, start.size()), start);
}

std::error_code create_folders(const std::filesystem::path& folder) {
  if (kind_of_file(folder) == FileKind::kFolder) return {};
  if (folder.has_relative_path() && folder.has_parent_path())
    std::ignore = create_folders(folder.parent_path());
  const bool created = CreateDirectoryW(unlimited_path(folder).c_str(), nullptr) != 0;
  const std::error_code error = last_error();
  return created || kind_of_file(folder) == FileKind::kFolder ? std::error_code() : error;
}

void remove_tree(const std::filesystem::path& path) {
  const auto remove = [outside = path.parent_path()](const auto& self,
                                                     const std::filesystem::path& each) -> void {
    const DWORD attributes = GetFileAttributesW(unlimited_path(each).c_str());
    if (attributes == INVALID_FILE_ATTRIBUTES) return;
    if ((attributes & FILE_ATTRIBUTE_DIRECTORY) == 0) {
      delete_even_if_open(each, outside);
      return;
    }
    // A link to a folder is removed, and not followed.
    if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) == 0) {
      for (const std::string& name : names_in_folder(each)) self(self, each / name);
    }
    RemoveDirectoryW(unlimited_path(each).c_str());
  };
  remove(remove, path);
}

std::filesystem::path temporary_folder(std::error_code& error) {
  const std::filesystem::path folder = std::filesystem::path(text_from([](wchar_t* buffer, DWORD size) {
                                         return GetTempPathW(size, buffer);
                                       })).parent_path();
  error = kind_of_file(folder) == FileKind::kFolder ? std::error_code() : windows_error(ERROR_PATH_NOT_FOUND);
  return error ? std::filesystem::path() : folder;
}

}  // namespace backstall::platform
