// Where the injected library starts on Windows, before any of the program's own DLLs.

#include <windows.h>

#include <array>
#include <string>

#include "inject/attach.hpp"
#include "inject/windows/connect_opencl.hpp"
#include "inject/windows/connect_opengl.hpp"
#include "platform/exit.hpp"
#include "platform/windows/first_import.hpp"
#include "platform/windows/system_hooks.hpp"
#include "runtime/runtime.hpp"
#include "settings/notes.hpp"
#include "settings/settings.hpp"

namespace backstall::inject {
namespace {

void start_in_process(HMODULE own, bool is_first_import) {
  // NVTX may load the library and free it again, but the hooks lead into it for good.
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<const wchar_t*>(own), &own);
  platform::restore_own_imports();
  init_once();
  platform::at_exit(shut_down);
  const auto& variables = settings().variables;
  const auto* const hooks =
      new std::array{opencl_hooks(), opengl_hooks(),
                     platform::system_hooks({variables.begin(), variables.end()},
                                            [](const std::string& note) { leave_note(settings(), note); })};
  platform::hook_exports(*hooks, !is_first_import);
}

}  // namespace
}  // namespace backstall::inject

// NOLINTNEXTLINE(readability-identifier-naming): the C runtime calls this name.
extern "C" BOOL WINAPI DllMain(HINSTANCE own, DWORD reason, void* is_imported) {
  if (reason == DLL_PROCESS_ATTACH)
    backstall::runtime::catch_all([&] { backstall::inject::start_in_process(own, is_imported != nullptr); });
  return TRUE;
}
