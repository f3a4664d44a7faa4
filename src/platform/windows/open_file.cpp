#include "platform/windows/open_file.hpp"

#include <algorithm>
#include <atomic>

#include "platform/file_system.hpp"
#include "platform/windows/handle.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {

std::wstring unlimited_path(const std::filesystem::path& path) {
  // A folder's path must leave room for a short file name.
  constexpr std::size_t kMaxPlainLength = MAX_PATH - 13;
  if (path.native().starts_with(LR"(\\?\)")) return std::filesystem::path(path).make_preferred().native();
  std::wstring full = text_from(
      [&](wchar_t* buffer, DWORD size) { return GetFullPathNameW(path.c_str(), size, buffer, nullptr); });
  if (full.empty()) return path.native();
  if (full.size() <= kMaxPlainLength || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

File file_from(HANDLE handle) {
  if (handle == nullptr) return {};
  return File(static_cast<File::NativeHandle>(reinterpret_cast<std::intptr_t>(handle)));
}

File open_file(const std::filesystem::path& path, DWORD access, DWORD disposition, DWORD flags,
               SECURITY_ATTRIBUTES* security) {
  return file_from(CreateFileW(unlimited_path(path).c_str(), access,
                               FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, security, disposition,
                               flags, nullptr));
}

bool write_all(HANDLE file, std::string_view bytes) {
  constexpr std::size_t kMaxBytesAtOnce = 16 << 20;
  for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
    const auto size = static_cast<DWORD>(std::min(bytes.size(), kMaxBytesAtOnce));
    if (WriteFile(file, bytes.data(), size, &written, nullptr) == 0) return false;
    // A pipe that its maker has set not to block takes nothing while it is full.
    if (written == 0) Sleep(1);
  }
  return true;
}

std::string random_name_ending() {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789";
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  static constinit std::atomic<std::uint64_t> calls = 0;
  LARGE_INTEGER time{};
  QueryPerformanceCounter(&time);
  std::uint64_t bits = (GetCurrentProcessId() * kGoldenRatio + time.QuadPart + ++calls) * kGoldenRatio >> 24;
  std::string ending;
  for (; ending.size() < 6; bits /= kLetters.size()) ending += kLetters[bits % kLetters.size()];
  return ending;
}

bool delete_even_if_open(const std::filesystem::path& path, const std::filesystem::path& spare_folder) {
  constexpr DWORD kDeleteItself = FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT;
  const std::wstring name = unlimited_path(path);
  // Without sharing, this fails if anybody else has the file open.
  if (Handle(CreateFileW(name.c_str(), GENERIC_READ | DELETE, 0, nullptr, OPEN_EXISTING, kDeleteItself,
                         nullptr)))
    return true;
  std::error_code ignored;
  for (const std::filesystem::path& folder : {temporary_folder(ignored), spare_folder}) {
    const std::filesystem::path aside = folder / ("backstall-deleted-" + random_name_ending());
    if (folder.empty() || MoveFileExW(name.c_str(), unlimited_path(aside).c_str(), 0) == 0) continue;
    // Unlike DeleteFileW, this works on a file that is mapped.
    open_file(aside, DELETE, OPEN_EXISTING, kDeleteItself);
    return true;
  }
  return false;
}

}  // namespace backstall::platform
