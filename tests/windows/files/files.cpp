// Does what its arguments say, in order. A step that takes a command is the last, and the rest is its
// command.
//
//   calls N              makes N OpenCL calls
//   terminate            ends by TerminateProcess, with the code 7
//   touch FILE           writes the value of BACKSTALL_FIXES to the file
//   await FILE           waits until the file exists
//   empty-spool          deletes the files of the spool
//   spawn N COMMAND      starts it N times and does not wait
//   run N COMMAND        starts it N times at once, and waits
//   hold FILE COMMAND    runs it while the file is open and mapped
//   serve PIPE COMMAND   runs it, and copies what it writes to the named pipe into the file "piped"
//   console COMMAND      runs it on a new console, and writes the console's state and text to the file
//   "screen"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <windows.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "platform/windows/wide_text.hpp"

namespace {

using Words = std::span<wchar_t*>;
constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

std::wstring variable(const wchar_t* name) {
  return backstall::platform::text_from(
      [&](wchar_t* buffer, DWORD size) { return GetEnvironmentVariableW(name, buffer, size); });
}

HANDLE start(Words command, HANDLE output = nullptr) {
  std::wstring line;
  for (const wchar_t* word : command) line += L"\"" + std::wstring(word) + L"\" ";
  STARTUPINFOW startup{.cb = sizeof startup, .hStdOutput = output, .hStdError = output};
  if (output != nullptr) startup.dwFlags = STARTF_USESTDHANDLES;
  PROCESS_INFORMATION process{};
  if (CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup, &process) ==
      0)
    ExitProcess(99);
  CloseHandle(process.hThread);
  return process.hProcess;
}

int finish(HANDLE process) {
  DWORD code = 0;
  WaitForSingleObject(process, INFINITE);
  GetExitCodeProcess(process, &code);
  CloseHandle(process);
  return static_cast<int>(code);
}

int run_many(int count, Words command, bool waits) {
  std::vector<HANDLE> processes(count);
  for (HANDLE& process : processes) process = start(command);
  int code = 0;
  for (HANDLE process : processes) code |= waits ? finish(process) : 0;
  return code;
}

int hold(const wchar_t* path, Words command) {
  HANDLE file = CreateFileW(path, GENERIC_READ, kShareAll, nullptr, OPEN_EXISTING, 0, nullptr);
  HANDLE section = CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
  return MapViewOfFile(section, FILE_MAP_READ, 0, 0, 0) != nullptr ? finish(start(command)) : 99;
}

int serve(const wchar_t* name, Words command) {
  HANDLE pipe = CreateNamedPipeW(name, PIPE_ACCESS_INBOUND, PIPE_TYPE_BYTE, 1, 4096, 4096, 0, nullptr);
  HANDLE process = start(command);
  ConnectNamedPipe(pipe, nullptr);
  std::ofstream copy("piped", std::ios::binary);
  std::array<char, 4096> bytes{};
  for (DWORD size = 0; ReadFile(pipe, bytes.data(), bytes.size(), &size, nullptr) != 0;)
    copy.write(bytes.data(), size);
  return finish(process);
}

int run_on_console(Words command) {
  constexpr UINT kCodePage = 437;
  constexpr DWORD kMode = ENABLE_PROCESSED_OUTPUT | ENABLE_WRAP_AT_EOL_OUTPUT;
  FreeConsole();
  AllocConsole();
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  HANDLE console =
      CreateFileW(L"CONOUT$", GENERIC_READ | GENERIC_WRITE, kShareAll, &inherited, OPEN_EXISTING, 0, nullptr);
  SetConsoleOutputCP(kCodePage);
  SetConsoleMode(console, kMode);
  const int code = finish(start(command, console));
  DWORD mode = 0;
  GetConsoleMode(console, &mode);
  std::wstring text(8000, L' ');
  DWORD size = 0;
  ReadConsoleOutputCharacterW(console, text.data(), static_cast<DWORD>(text.size()), {0, 0}, &size);
  std::ofstream("screen", std::ios::binary)
      << (mode == kMode && GetConsoleOutputCP() == kCodePage ? "unchanged\n" : "changed\n")
      << backstall::platform::utf8(text);
  return code;
}

void make_calls(int count) {
  for (cl_uint platforms = 0; count > 0; --count) clGetPlatformIDs(0, nullptr, &platforms);
}

void empty_spool() {
  for (const auto& entry : std::filesystem::directory_iterator(variable(L"BACKSTALL_SPOOL"))) {
    // Moving it first frees its name at once, as deleting does on a recent Windows.
    const std::wstring aside = variable(L"TEMP") + L"\\" + entry.path().filename().native();
    if (MoveFileW(entry.path().c_str(), aside.c_str()) == 0 || DeleteFileW(aside.c_str()) == 0)
      ExitProcess(99);
  }
}

}  // namespace

int wmain(int count, wchar_t** arguments) {
  for (Words rest = Words(arguments, count).subspan(1); !rest.empty();) {
    const auto take = [&] { return std::exchange(rest, rest.subspan(1)).front(); };
    const std::wstring step = take();
    if (step == L"terminate") TerminateProcess(GetCurrentProcess(), 7);
    if (step == L"console") return run_on_console(rest);
    if (step == L"empty-spool") {
      empty_spool();
      continue;
    }
    const wchar_t* value = take();
    if (step == L"calls") make_calls(_wtoi(value));
    if (step == L"touch")
      std::ofstream(std::filesystem::path(value)) << backstall::platform::utf8(variable(L"BACKSTALL_FIXES"));
    while (step == L"await" && GetFileAttributesW(value) == INVALID_FILE_ATTRIBUTES) Sleep(10);
    if (step == L"spawn" || step == L"run") return run_many(_wtoi(value), rest, step == L"run");
    if (step == L"hold") return hold(value, rest);
    if (step == L"serve") return serve(value, rest);
  }
  return 0;
}
