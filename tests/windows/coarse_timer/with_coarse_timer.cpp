// `with_coarse_timer COMMAND...` runs a command, and its children, with coarse_timer.dll loaded.

#include <windows.h>

#include <string>

#include "load_into.hpp"

int main() {
  constexpr int kCannotRun = 125;
  std::wstring command = GetCommandLineW();
  const std::size_t name_end = command.find(L' ', command.front() == L'"' ? command.find(L'"', 1) : 0);
  command.erase(0, command.find_first_not_of(L' ', name_end));
  std::wstring library = file_of(nullptr);
  library.replace(library.rfind(L'\\') + 1, std::wstring::npos, L"coarse_timer.dll");

  STARTUPINFOW start{.cb = sizeof start};
  PROCESS_INFORMATION child{};
  if (CreateProcessW(nullptr, command.data(), nullptr, nullptr, TRUE, CREATE_SUSPENDED, nullptr, nullptr,
                     &start, &child) == 0)
    return kCannotRun;
  if (!load_into(child, library)) TerminateProcess(child.hProcess, kCannotRun);
  ResumeThread(child.hThread);
  WaitForSingleObject(child.hProcess, INFINITE);
  DWORD code = kCannotRun;
  GetExitCodeProcess(child.hProcess, &code);
  return static_cast<int>(code);
}
