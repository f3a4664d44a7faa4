// Windows' error codes as std::error_code. The standard library's own category words them in the ANSI code
// page, and knows too few of them.

#include <array>
#include <string>

#include "platform/windows/handle.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

class WindowsCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "windows"; }

  [[nodiscard]] std::string message(int code) const override {
    std::array<wchar_t, 512> buffer{};
    const DWORD size = FormatMessageW(
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK, nullptr,
        static_cast<DWORD>(code), 0, buffer.data(), buffer.size(), nullptr);
    std::string text = utf8({buffer.data(), size});
    // The message becomes a part of a sentence, and its placeholder stands for a file that is named already.
    text.erase(text.find_last_not_of(". \r\n") + 1);
    if (const std::size_t placeholder = text.find("%1"); placeholder != std::string::npos)
      text.replace(placeholder, 2, "it");
    return text.empty() ? "Windows error " + std::to_string(static_cast<DWORD>(code)) : text;
  }

  [[nodiscard]] std::error_condition default_error_condition(int code) const noexcept override {
    switch (code) {
      case ERROR_FILE_NOT_FOUND:
      case ERROR_PATH_NOT_FOUND:
      case ERROR_INVALID_DRIVE:
      case ERROR_BAD_NETPATH:
      case ERROR_BAD_NET_NAME:
      case ERROR_DELETE_PENDING: return std::errc::no_such_file_or_directory;
      case ERROR_ACCESS_DENIED: return std::errc::permission_denied;
      case ERROR_FILE_EXISTS:
      case ERROR_ALREADY_EXISTS: return std::errc::file_exists;
      case ERROR_DISK_FULL:
      case ERROR_HANDLE_DISK_FULL: return std::errc::no_space_on_device;
      case ERROR_FILE_TOO_LARGE: return std::errc::file_too_large;
      case ERROR_NOT_ENOUGH_MEMORY:
      case ERROR_OUTOFMEMORY:
      case ERROR_COMMITMENT_LIMIT:
      case ERROR_NO_SYSTEM_RESOURCES: return std::errc::not_enough_memory;
      case ERROR_TOO_MANY_OPEN_FILES: return std::errc::too_many_files_open;
      case ERROR_WRITE_PROTECT: return std::errc::read_only_file_system;
      case ERROR_CRC:
      case ERROR_IO_DEVICE:
      case ERROR_READ_FAULT:
      case ERROR_WRITE_FAULT: return std::errc::io_error;
      case ERROR_BROKEN_PIPE:
      case ERROR_NO_DATA: return std::errc::broken_pipe;
      case ERROR_BAD_EXE_FORMAT: return std::errc::executable_format_error;
      default: return {code, *this};
    }
  }
};

}  // namespace

const std::error_category& windows_category() {
  // It is never destroyed, as other threads may still fail while the process exits.
  static const auto* const kCategory = new WindowsCategory;
  return *kCategory;
}

}  // namespace backstall::platform
