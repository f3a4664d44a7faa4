#include "platform/windows/system_hooks.hpp"

#include <windows.h>

#include <atomic>
#include <filesystem>
#include <string_view>
#include <utility>

#include "platform/caller_state.hpp"
#include "platform/exit.hpp"
#include "platform/windows/environment_block.hpp"
#include "platform/windows/exit_hook.hpp"
#include "platform/windows/process_entry.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

struct ChildSettings {
  std::filesystem::path library;
  std::map<std::string, std::string> variables;
  void (*note)(const std::string&);
};
const ChildSettings* child_settings = nullptr;

// One of these functions may call another, as kernel32.dll's call kernelbase.dll's.
constinit thread_local bool is_creating_process = false;

// Empty if the child can have the environment that the program gave it.
std::wstring completed_environment(const void* given, DWORD flags) noexcept {
  const SavedErrorState saved;
  try {
    EnvironmentBlock environment = given != nullptr
                                       ? EnvironmentBlock(given, (flags & CREATE_UNICODE_ENVIRONMENT) != 0)
                                       : EnvironmentBlock();
    bool is_changed = false;
    for (const auto& [name, value] : child_settings->variables) {
      if (environment.has(name)) continue;
      environment.set(name, value);
      is_changed = true;
    }
    return is_changed ? environment.block() : std::wstring();
  } catch (const std::bad_alloc&) {
    return {};
  }
}

// `Leading` is the token of CreateProcessAsUser. Each of the two DLLs has a real function of its own.
template <bool kInKernelBase, class Char, class Startup, class... Leading>
struct ProcessCreation {
  static BOOL WINAPI create(Leading... leading, const Char* file, Char* command,
                            SECURITY_ATTRIBUTES* of_process, SECURITY_ATTRIBUTES* of_thread, BOOL inherits,
                            DWORD flags, void* environment, const Char* folder, Startup* startup,
                            PROCESS_INFORMATION* process) {
    const auto call_real = [&](DWORD added_flags, void* block) {
      return real.load()(leading..., file, command, of_process, of_thread, inherits, flags | added_flags,
                         block, folder, startup, process);
    };
    if (other_threads_were_killed() || std::exchange(is_creating_process, true))
      return call_real(0, environment);
    std::wstring completed = completed_environment(environment, flags);
    const BOOL is_created = completed.empty()
                                ? call_real(CREATE_SUSPENDED, environment)
                                : call_real(CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT, completed.data());
    const SavedErrorState saved;
    completed = std::wstring();
    is_creating_process = false;
    if (is_created == 0) return is_created;
    enter_process(*process, child_settings->library, child_settings->note);
    if ((flags & CREATE_SUSPENDED) == 0) ResumeThread(process->hThread);
    return is_created;
  }

  static void* in_front_of(void* function) {
    real = reinterpret_cast<decltype(&create)>(function);
    return reinterpret_cast<void*>(create);
  }

  static inline std::atomic<decltype(&create)> real{nullptr};
};

template <bool kInKernelBase>
void* creation_hook_for(std::string_view name, void* real) {
  if (name == "CreateProcessA") return ProcessCreation<kInKernelBase, char, STARTUPINFOA>::in_front_of(real);
  if (name == "CreateProcessW")
    return ProcessCreation<kInKernelBase, wchar_t, STARTUPINFOW>::in_front_of(real);
  if (name == "CreateProcessAsUserA")
    return ProcessCreation<kInKernelBase, char, STARTUPINFOA, HANDLE>::in_front_of(real);
  return ProcessCreation<kInKernelBase, wchar_t, STARTUPINFOW, HANDLE>::in_front_of(real);
}

void* bind_system_function(const HookedFunction& function) noexcept {
  if (void* hook = exit_hook_for(function)) return hook;
  return function.library.native_handle() == GetModuleHandleW(L"kernelbase.dll")
             ? creation_hook_for<true>(function.name, function.real)
             : creation_hook_for<false>(function.name, function.real);
}

}  // namespace

ExportHooks system_hooks(std::map<std::string, std::string> variables, void (*note)(const std::string&)) {
  child_settings = new ChildSettings{wide(library_containing(static_cast<const void*>(&child_settings))),
                                     std::move(variables), note};
  run_exit_handlers_on_console_events();
  return {[](std::string_view file) { return file == "kernel32.dll" || file == "kernelbase.dll"; },
          [](std::string_view name) {
            return name == "CreateProcessA" || name == "CreateProcessW" || name == "CreateProcessAsUserA" ||
                   name == "CreateProcessAsUserW" || name == "ExitProcess";
          },
          bind_system_function};
}

}  // namespace backstall::platform
