// Windows' inline part of platform/caller_state.hpp. CMake puts this folder on the include path.
//
// Nearly all code includes this file, so it does without <windows.h> and its macros.

#pragma once

#include <cerrno>

// NOLINTBEGIN(readability-identifier-naming): these are Windows' names.
extern "C" {
__declspec(dllimport) unsigned long __stdcall GetLastError();
__declspec(dllimport) void __stdcall SetLastError(unsigned long);
}
// NOLINTEND(readability-identifier-naming)

namespace backstall::platform::native {

// A program that MinGW built shares its C runtime with Backstall, and so its errno.
struct ErrorState {
  unsigned long last_error;
  int* errno_address;
  int errno_value;
};

inline ErrorState error_state() {
  const unsigned long last_error = GetLastError();
  int* errno_address = &errno;
  return {last_error, errno_address, *errno_address};
}

inline void restore_error_state(const ErrorState& saved) {
  *saved.errno_address = saved.errno_value;
  SetLastError(saved.last_error);
}

// Windows cannot cancel a thread.
struct CancellationState {};

inline CancellationState disable_cancellation() { return {}; }
inline void restore_cancellation(CancellationState) {}

}  // namespace backstall::platform::native
