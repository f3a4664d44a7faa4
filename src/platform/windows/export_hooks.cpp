#include "platform/windows/export_hooks.hpp"

#include <windows.h>
// This needs the header above.
#include <winternl.h>

#include <array>
#include <atomic>

#include "platform/exit.hpp"
#include "platform/windows/export_stubs.hpp"
#include "platform/windows/loaded_modules.hpp"
#include "platform/windows/pe_image.hpp"

namespace backstall::platform {
namespace {

std::span<const ExportHooks> all_export_hooks;
// Only code that holds the loader's lock changes it.
std::array<std::atomic<ExportStubs*>, 32> hooked_libraries{};

template <class Visit>
void for_each_hooked_library(Visit visit) {
  for (const std::atomic<ExportStubs*>& entry : hooked_libraries) {
    if (ExportStubs* stubs = entry.load()) visit(*stubs);
  }
}

const ExportHooks* hooks_for_file(std::wstring_view name) {
  std::array<char, MAX_PATH> lower{};
  if (name.size() > lower.size()) return nullptr;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const wchar_t letter = name[i] >= L'A' && name[i] <= L'Z' ? name[i] + (L'a' - L'A') : name[i];
    lower[i] = letter < 0x80 ? static_cast<char>(letter) : '?';
  }
  for (const ExportHooks& hooks : all_export_hooks) {
    if (hooks.wants_library({lower.data(), name.size()})) return &hooks;
  }
  return nullptr;
}

void hook_module(const PeImage& module, std::wstring_view file_name, bool was_in_use) {
  const ExportHooks* hooks = hooks_for_file(file_name);
  bool is_hooked = false;
  for_each_hooked_library(
      [&](const ExportStubs& stubs) { is_hooked |= module.contains(stubs.library().bytes().data()); });
  if (hooks == nullptr || is_hooked) return;
  for (std::atomic<ExportStubs*>& entry : hooked_libraries) {
    if (entry != nullptr) continue;
    entry = ExportStubs::install(module, *hooks, was_in_use);
    return;
  }
}

// Before the loader has bound them, the slots hold no addresses, and nothing matches.
void redirect_imports(const PeImage& module) {
  if (module.contains(&all_export_hooks)) return;
  for_each_hooked_library([&](ExportStubs& stubs) {
    module.for_each_import([&](const char* name, void*& slot) {
      void* stub = stubs.library().contains(slot) ? stubs.stub_for(slot, name) : nullptr;
      if (stub != nullptr && !write_protected(slot, stub)) stubs.note_bypass();
    });
  });
}

void forget_module(const void* base) {
  for (std::atomic<ExportStubs*>& entry : hooked_libraries) {
    if (const ExportStubs* stubs = entry.load(); stubs != nullptr && stubs->library().bytes().data() == base)
      entry.exchange(nullptr)->free_if_unused();
  }
}

// LDR_DLL_NOTIFICATION_DATA, which Microsoft documents but declares in no header.
struct DllNotification {
  ULONG flags;
  const UNICODE_STRING* path;
  const UNICODE_STRING* name;
  void* base;
};

// Microsoft says that this runs before the module's imports are bound, and Wine runs it afterwards. In the
// first case the loader then reads the rewritten exports, and in the second the imports are redirected.
// Either way it runs before the module's DllMain, and after those that the module imports have been
// announced.
void CALLBACK on_dll_notification(ULONG reason, const DllNotification* module, void* /*context*/) {
  constexpr ULONG kLoaded = 1;
  const DWORD error = GetLastError();
  if (reason == kLoaded) {
    const PeImage image(module->base);
    hook_module(image, {module->name->Buffer, module->name->Length / sizeof(wchar_t)}, false);
    redirect_imports(image);
  } else if (!other_threads_were_killed()) {
    // At the end of a process, modules stay mapped and may still be called.
    forget_module(module->base);
  }
  SetLastError(error);
}

}  // namespace

void hook_exports(std::span<const ExportHooks> hooks, bool program_has_run) {
  all_export_hooks = hooks;
  for_each_loaded_module([&](HMODULE module) {
    const std::wstring path = loaded_module_file(module);
    hook_module(PeImage(module), path.substr(path.rfind(L'\\') + 1), program_has_run);
  });
  for_each_loaded_module([](HMODULE module) { redirect_imports(PeImage(module)); });

  using Register = NTSTATUS(NTAPI*)(ULONG, decltype(on_dll_notification)*, void*, void**);
  void* cookie = nullptr;
  reinterpret_cast<Register>(Library::already_loaded("ntdll.dll").symbol("LdrRegisterDllNotification"))(
      0, on_dll_notification, nullptr, &cookie);
}

void unbind_hooks() {
  for_each_hooked_library([](ExportStubs& stubs) { stubs.unbind(); });
}

void* without_hook(void* address) {
  for_each_hooked_library([&](const ExportStubs& stubs) {
    if (void* real = stubs.real_behind(address)) address = real;
  });
  return address;
}

}  // namespace backstall::platform
