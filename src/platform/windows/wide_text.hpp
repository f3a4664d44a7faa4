// Converting between Backstall's UTF-8 and the UTF-16 that Windows' functions take.

#pragma once

#include <windows.h>

#include <string>
#include <string_view>

namespace backstall::platform {

inline std::wstring wide(std::string_view text) {
  const auto size = static_cast<int>(text.size());
  std::wstring result(text.size(), L'\0');
  result.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, result.data(), size));
  return result;
}

inline std::string utf8(std::wstring_view text) {
  constexpr int kMaxBytesPerUnit = 3;
  const auto size = static_cast<int>(text.size());
  std::string result(text.size() * kMaxBytesPerUnit, '\0');
  result.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, result.data(), size * kMaxBytesPerUnit,
                                    nullptr, nullptr));
  return result;
}

}  // namespace backstall::platform
