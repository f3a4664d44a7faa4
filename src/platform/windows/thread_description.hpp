// The functions of Windows 10 for a thread's name, which MinGW's headers lack.

#pragma once

#include <windows.h>

// NOLINTBEGIN(readability-identifier-naming): these are Windows' names.
extern "C" {
WINBASEAPI HRESULT WINAPI SetThreadDescription(HANDLE thread, PCWSTR description);
WINBASEAPI HRESULT WINAPI GetThreadDescription(HANDLE thread, PWSTR* description);
}
// NOLINTEND(readability-identifier-naming)
