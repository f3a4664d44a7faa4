// Opening files by the rules that all of Backstall keeps on Windows: a path may have any length, no child
// inherits the handle, and others may go on reading, writing, renaming and deleting the file.

#pragma once

#include <windows.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "platform/file.hpp"

namespace backstall::platform {

// The absolute path, in the form that lifts the limit of 260 characters if it comes near that.
std::wstring unlimited_path(const std::filesystem::path& path);

// `disposition` and `flags` are CreateFileW's. After a failure, last_error() tells why.
File open_file(const std::filesystem::path& path, DWORD access, DWORD disposition = OPEN_EXISTING,
               DWORD flags = FILE_ATTRIBUTE_NORMAL, SECURITY_ATTRIBUTES* security = nullptr);

// Takes over the result of a call that opens a file, which may have failed.
File file_from(HANDLE handle);
inline HANDLE handle_of(const File& file) {
  return reinterpret_cast<HANDLE>(file.native_handle());  // NOLINT(performance-no-int-to-ptr)
}

[[nodiscard]] bool write_all(HANDLE file, std::string_view bytes);

// Six letters and digits that differ from call to call and from process to process.
std::string random_name_ending();

// Deletes a file even if it is open or mapped elsewhere. Windows may keep its name until then, so such a
// file is first moved out of the way: to the temporary folder, or else to `spare_folder`.
bool delete_even_if_open(const std::filesystem::path& path, const std::filesystem::path& spare_folder);

}  // namespace backstall::platform
