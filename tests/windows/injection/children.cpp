#include "children.hpp"

#include <windows.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "platform/windows/pe_image.hpp"

namespace {

// Wine has no protected processes, and runs 32-bit ones only with a second installation. So the system's
// answer to the injected library is replaced.
void answer_for_system(const char* function, void* answer) {
  backstall::platform::PeImage(GetModuleHandleW(L"backstall-inject.dll"))
      .for_each_import([&](const char* name, void*& slot) {
        DWORD before = 0;
        if (name != nullptr && std::strcmp(name, function) == 0 &&
            VirtualProtect(static_cast<void*>(&slot), sizeof slot, PAGE_READWRITE, &before) != 0)
          slot = answer;
      });
}

BOOL WINAPI is_32_bit(HANDLE /*process*/, BOOL* answer) { return *answer = TRUE; }

BOOL WINAPI wants_signatures(HANDLE /*process*/, PROCESS_MITIGATION_POLICY which, void* policy,
                             SIZE_T /*size*/) {
  if (which == ProcessSignaturePolicy)
    static_cast<PROCESS_MITIGATION_BINARY_SIGNATURE_POLICY*>(policy)->MicrosoftSignedOnly = 1;
  return TRUE;
}

BOOL WINAPI deny_access() {
  SetLastError(ERROR_ACCESS_DENIED);
  return FALSE;
}

BOOL create_child(const std::wstring& way, std::wstring& command, PROCESS_INFORMATION& child) {
  STARTUPINFOW startup{.cb = sizeof startup};
  if (way == L"ansi") {
    std::string narrow(command.begin(), command.end());
    std::string environment("ONLY=this\0", 10);
    STARTUPINFOA narrow_startup{.cb = sizeof narrow_startup};
    return CreateProcessA(nullptr, narrow.data(), nullptr, nullptr, TRUE, 0, environment.data(), nullptr,
                          &narrow_startup, &child);
  }
  if (HANDLE token = nullptr;
      way == L"as-user" && OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &token) != 0) {
    return CreateProcessAsUserW(token, nullptr, command.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr,
                                &startup, &child);
  }
  auto* create = CreateProcessW;
  if (way == L"by-address") {
    create = reinterpret_cast<decltype(create)>(
        reinterpret_cast<void (*)()>(GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), "CreateProcessW")));
  }
  DWORD flags = way == L"suspended" ? CREATE_SUSPENDED : 0;
  if (way == L"own-console") flags = CREATE_NO_WINDOW;
  if (way == L"breakaway") flags = CREATE_BREAKAWAY_FROM_JOB;
  return create(nullptr, command.data(), nullptr, nullptr, TRUE, flags, nullptr, nullptr, &startup, &child);
}

}  // namespace

int start_child(const std::wstring& way, std::wstring command) {
  if (way == L"shell") return _wsystem((L"\"" + command + L"\"").c_str());
  if (way == L"32-bit") answer_for_system("IsWow64Process", reinterpret_cast<void*>(is_32_bit));
  if (way == L"signed")
    answer_for_system("GetProcessMitigationPolicy", reinterpret_cast<void*>(wants_signatures));
  if (way == L"protected") answer_for_system("ReadProcessMemory", reinterpret_cast<void*>(deny_access));
  if (way == L"read-only") answer_for_system("WriteProcessMemory", reinterpret_cast<void*>(deny_access));
  if (way == L"fixed-headers") answer_for_system("VirtualProtectEx", reinterpret_cast<void*>(deny_access));
  // A process may have been started with Ctrl-C ignored, and passes that on.
  if (way == L"own-console") SetConsoleCtrlHandler(nullptr, FALSE);
  PROCESS_INFORMATION child{};
  if (create_child(way, command, child) == 0) {
    std::printf("error %lu\n", GetLastError());
    return 1;
  }
  if (way == L"suspended") std::printf("suspended %lu\n", ResumeThread(child.hThread));
  WaitForSingleObject(child.hProcess, INFINITE);
  DWORD code = 0;
  GetExitCodeProcess(child.hProcess, &code);
  std::printf("ended %lX\n", code);
  return static_cast<int>(code);
}
