#include "platform/temporary_file.hpp"

#include "platform/windows/handle.hpp"
#include "platform/windows/open_file.hpp"
#include "platform/windows/user.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {

// Whoever opens the file by its path must allow it to be deleted, as open_file does.
TemporaryFile::TemporaryFile()
    : folder_(utf8(text_from([](wchar_t* buffer, DWORD size) { return GetTempPathW(size, buffer); }))) {
  OwnerOnlyAccess owner_only;
  do {
    file_ = open_file(folder_ + "backstall-" + random_name_ending(), GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                      FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, owner_only.attributes());
  } while (!file_ && GetLastError() == ERROR_FILE_EXISTS);
  if (!file_) fail(last_error());
}

void TemporaryFile::append(std::span<const std::byte> bytes) {
  if (!write_all(handle_of(file_), {reinterpret_cast<const char*>(bytes.data()), bytes.size()}))
    fail(last_error());
  size_ += bytes.size();
}

TemporaryFolder::TemporaryFolder(const std::string& prefix, const std::string& purpose) {
  OwnerOnlyAccess owner_only;
  while (true) {
    path_ = prefix + random_name_ending();
    if (CreateDirectoryW(unlimited_path(path_).c_str(), owner_only.attributes()) != 0) return;
    const std::error_code error = last_error();
    if (error != std::errc::file_exists) throw std::system_error(error, "cannot write " + purpose);
  }
}

}  // namespace backstall::platform
