// Makes a process that has not started yet load a DLL before its `main`.

#pragma once

#include <windows.h>

#include <string>

inline bool load_into(const PROCESS_INFORMATION& suspended, const std::wstring& library) {
  const std::size_t bytes = (library.size() + 1) * sizeof(wchar_t);
  void* name = VirtualAllocEx(suspended.hProcess, nullptr, bytes, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
  auto* load = reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "LoadLibraryW"));
  return name != nullptr &&
         WriteProcessMemory(suspended.hProcess, name, library.c_str(), bytes, nullptr) != 0 &&
         QueueUserAPC(reinterpret_cast<PAPCFUNC>(load), suspended.hThread,
                      reinterpret_cast<ULONG_PTR>(name)) != 0;
}

inline std::wstring file_of(HMODULE module) {
  std::wstring path(4096, L'\0');
  path.resize(GetModuleFileNameW(module, path.data(), static_cast<DWORD>(path.size())));
  return path;
}
