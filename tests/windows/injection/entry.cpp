// A program that imports no OpenCL. Its first argument says what it does; see wmain.

#include <windows.h>

#include <atomic>
#include <cstdio>
#include <cwchar>
#include <string>
#include <thread>

#include "children.hpp"
#include "platform/windows/pe_image.hpp"
#include "platform/windows/wide_text.hpp"
#include "platforms.hpp"

namespace {

using backstall::platform::PeImage;
using backstall::platform::utf8;

unsigned platforms_of(HMODULE loader) {
  return count_platforms(reinterpret_cast<decltype(&clGetPlatformIDs)>(
      reinterpret_cast<void (*)()>(GetProcAddress(loader, "clGetPlatformIDs"))));
}

// Loads and frees the loader more often than any table of hooked libraries could have room for.
int call_after_reloading(const wchar_t* name) {
  for (int i = 0; i < 40; ++i) FreeLibrary(LoadLibraryW(name));
  for (int i = 0; i < 2; ++i) {
    HMODULE loader = LoadLibraryW(name);
    if (platforms_of(loader) == 0) return 1;
    FreeLibrary(loader);
  }
  return 0;
}

// What a program can see of how it was started.
int describe_start() {
  std::printf("%s\n", utf8(GetCommandLineW()).c_str());
  for (const DWORD stream : {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE}) {
    DWORD mode = 0;
    const BOOL is_console = GetConsoleMode(GetStdHandle(stream), &mode);
    std::printf("type %lu, console %d, mode %lu\n", GetFileType(GetStdHandle(stream)), is_console, mode);
  }
  std::printf("imports at %lu, code page %u, ONLY=%s\n",
              PeImage(GetModuleHandleW(nullptr)).directory(IMAGE_DIRECTORY_ENTRY_IMPORT).VirtualAddress,
              GetConsoleOutputCP(), std::getenv("ONLY") != nullptr ? std::getenv("ONLY") : "");
  for (int letter = 0; (letter = std::getchar()) != EOF;) std::fputc(letter, stderr);
  return 0;
}

std::atomic<int> console_events{0};

// Sends Ctrl-C to every process on the console, as the keyboard would.
int press_ctrl_c(bool handles_it) {
  platforms_of(LoadLibraryW(L"OpenCL.dll"));
  if (handles_it) SetConsoleCtrlHandler([](DWORD) -> BOOL { return ++console_events; }, TRUE);
  if (GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) == 0) return 1;
  while (console_events == 0) Sleep(10);
  // A second one would come by now, if the launcher passed its own on.
  Sleep(100);
  return 40 + console_events;
}

// The DLL calls OpenCL after ExitProcess has killed these threads, perhaps inside a call.
int exit_while_threads_call(const wchar_t* library) {
  LoadLibraryW(library);
  HMODULE loader = LoadLibraryW(L"OpenCL.dll");
  static std::atomic<int> calls{0};
  for (int i = 0; i < 3; ++i) {
    std::thread([loader] {
      while (platforms_of(loader) > 0) ++calls;
    }).detach();
  }
  while (calls < 300) Sleep(1);
  ExitProcess(7);
}

std::wstring command_of(int count, wchar_t** words) {
  std::wstring command;
  for (int i = 0; i < count; ++i) command.append(i == 0 ? L"\"" : L" \"").append(words[i]).append(L"\"");
  return command;
}

}  // namespace

int wmain(int count, wchar_t** words) {
  const std::wstring what = count > 1 ? words[1] : L"";
  const wchar_t* argument = count > 2 ? words[2] : L"";
  if (what == L"load") return platforms_of(LoadLibraryW(argument)) > 0 ? 0 : 1;
  if (what == L"reload") return call_after_reloading(argument);
  if (what == L"plug-in") return FreeLibrary(LoadLibraryW(argument)) != 0 ? 0 : 1;
  if (what == L"loader-then-plug-in")
    return LoadLibraryW(L"OpenCL.dll") != nullptr && LoadLibraryW(argument) != nullptr ? 0 : 1;
  if (what == L"exit-in-calls") return exit_while_threads_call(argument);
  if (what == L"describe") return describe_start();
  if (what == L"exit") ExitProcess(std::wcstoul(argument, nullptr, 16));
  if (what == L"ctrl-c") return press_ctrl_c(argument == std::wstring(L"handled"));
  if (what == L"start") return start_child(argument, command_of(count - 3, words + 3));
  // Wine would quote a command line in its own way, so the test gives it in a variable.
  if (what == L"start-variable") return start_child(L"", _wgetenv(L"COMMAND"));
  return 2;
}
