#include "platform/streams.hpp"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <atomic>
#include <optional>

#include "platform/windows/handle.hpp"
#include "platform/windows/open_file.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

constinit std::atomic<bool> may_change_console_mode = true;

HANDLE standard_handle(StandardStream stream) {
  if (stream == StandardStream::kInput) return GetStdHandle(STD_INPUT_HANDLE);
  return GetStdHandle(stream == StandardStream::kOutput ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

// Nothing if the handle is no console's. NUL is a character device too, so the file's type does not tell.
std::optional<DWORD> console_mode(HANDLE handle) {
  DWORD mode = 0;
  return GetConsoleMode(handle, &mode) != 0 ? std::optional(mode) : std::nullopt;
}

// Has a console obey escape sequences while this object lives. The mode is shared with the shell.
class EscapeSequenceMode {
 public:
  explicit EscapeSequenceMode(HANDLE console) : console_(console), mode_(console_mode(console).value_or(0)) {
    is_changed_ =
        (mode_ & kFlags) != kFlags && may_change_console_mode && SetConsoleMode(console, mode_ | kFlags) != 0;
  }
  EscapeSequenceMode(const EscapeSequenceMode&) = delete;
  EscapeSequenceMode& operator=(const EscapeSequenceMode&) = delete;
  ~EscapeSequenceMode() {
    if (is_changed_) SetConsoleMode(console_, mode_);
  }

  [[nodiscard]] bool is_on() const { return is_changed_ || (mode_ & kFlags) == kFlags; }

 private:
  static constexpr DWORD kFlags = ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING;

  HANDLE console_;
  DWORD mode_;
  bool is_changed_ = false;
};

// UTF-16 shows the same under every code page.
std::error_code write_to_console(HANDLE console, std::string_view bytes) {
  constexpr std::size_t kMaxUnitsAtOnce = 8192;
  std::optional<EscapeSequenceMode> mode;
  if (bytes.find('\x1b') != std::string_view::npos) mode.emplace(console);
  const std::wstring text = wide(bytes);
  DWORD written = 0;
  for (std::wstring_view rest = text; !rest.empty(); rest.remove_prefix(written)) {
    auto size = static_cast<DWORD>(std::min(rest.size(), kMaxUnitsAtOnce));
    if (size < rest.size() && IS_HIGH_SURROGATE(rest[size - 1])) --size;
    if (WriteConsoleW(console, rest.data(), size, &written, nullptr) == 0) return last_error();
  }
  return {};
}

std::error_code write_to_stream(StandardStream stream, std::string_view bytes) {
  HANDLE handle = standard_handle(stream);
  if (console_mode(handle)) return write_to_console(handle, bytes);
  return write_all(handle, bytes) ? std::error_code() : last_error();
}

}  // namespace

bool is_terminal(StandardStream stream) { return console_mode(standard_handle(stream)).has_value(); }

bool obeys_escape_sequences(StandardStream stream) {
  return is_terminal(stream) && EscapeSequenceMode(standard_handle(stream)).is_on();
}

void leave_terminal_to_program() { may_change_console_mode = false; }

int terminal_width(StandardStream stream) {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (GetConsoleScreenBufferInfo(standard_handle(stream), &screen) == 0) return 0;
  // A console may start a new line as soon as the last column is filled, so that column is left out.
  return screen.srWindow.Right - screen.srWindow.Left;
}

std::error_code write_to_standard_output(std::string_view bytes) {
  return write_to_stream(StandardStream::kOutput, bytes);
}

void write_to_standard_error(std::string_view bytes) {
  std::ignore = write_to_stream(StandardStream::kError, bytes);
}

std::filesystem::path null_device() { return "NUL"; }

// A file that is opened later never becomes a standard stream here.
void reserve_standard_streams() {}

// Windows has no list of the other inherited handles, and no path leads to a standard stream.
void close_inherited_files(const std::filesystem::path& /*still_needed*/) {
  const int null = _wopen(L"NUL", _O_RDWR | _O_BINARY | _O_NOINHERIT);
  if (null < 0) return;
  for (const StandardStream stream : {StandardStream::kInput, StandardStream::kOutput}) {
    // The C library owns these handles. It closes the old one, and makes the new one the standard handle.
    if (!is_terminal(stream) && standard_handle(stream) != standard_handle(StandardStream::kError))
      _dup2(null, static_cast<int>(stream));
  }
  if (null > static_cast<int>(StandardStream::kError)) _close(null);
}

}  // namespace backstall::platform
