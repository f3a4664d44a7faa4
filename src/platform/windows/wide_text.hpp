// Converting between Backstall's UTF-8 and the UTF-16 that Windows' functions take.

#pragma once

#include <windows.h>

#include <string>
#include <string_view>

namespace backstall::platform {

inline std::wstring wide(std::string_view text) {
  const auto size = static_cast<int>(text.size());
  std::wstring result(text.size(), L'\0');
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed.
  result.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, result.data(), size));
  return result;
}

inline std::string utf8(std::wstring_view text) {
  constexpr int kMaxBytesPerUnit = 3;
  const auto size = static_cast<int>(text.size());
  std::string result(text.size() * kMaxBytesPerUnit, '\0');
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed.
  result.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, result.data(), size * kMaxBytesPerUnit,
                                    nullptr, nullptr));
  return result;
}

// As Windows compares the names of files and of environment variables.
inline bool equal_ignoring_case(std::wstring_view first, std::wstring_view second) {
  return CompareStringOrdinal(first.data(), static_cast<int>(first.size()), second.data(),
                              static_cast<int>(second.size()), TRUE) == CSTR_EQUAL;
}

// The text that `fill(buffer, size)` gives, for the many functions that return the text's length, or the size
// they need if the buffer is too small, or 0 after a failure.
template <class Fill>
std::wstring text_from(Fill fill) {
  std::wstring text(MAX_PATH, L'\0');
  while (true) {
    const auto size = static_cast<DWORD>(text.size());
    const DWORD needed = fill(text.data(), size);
    text.resize(needed < size ? needed : needed + 1);
    if (needed < size) return text;
  }
}

}  // namespace backstall::platform
