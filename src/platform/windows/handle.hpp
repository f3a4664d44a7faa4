// Owning a handle of the Windows kernel, and reading why a call failed.

#pragma once

#include <windows.h>

#include <system_error>
#include <utility>

namespace backstall::platform {

// It is empty if the call that made it failed, whichever of the two values that call fails with.
class Handle {
 public:
  Handle() = default;
  explicit Handle(HANDLE handle) : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle) {}
  Handle(Handle&& other) noexcept : handle_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Handle() {
    if (handle_ != nullptr) CloseHandle(handle_);
  }

  [[nodiscard]] HANDLE get() const { return handle_; }
  HANDLE release() { return std::exchange(handle_, nullptr); }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  HANDLE handle_ = nullptr;
};

// Its codes compare equal to std::errc's, and its messages are UTF-8.
const std::error_category& windows_category();

inline std::error_code windows_error(DWORD code) { return {static_cast<int>(code), windows_category()}; }
inline std::error_code last_error() { return windows_error(GetLastError()); }

}  // namespace backstall::platform
