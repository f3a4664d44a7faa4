#include "platform/library.hpp"

#include <windows.h>

#include <algorithm>

#include "platform/windows/export_hooks.hpp"
#include "platform/windows/loaded_modules.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

// The loader takes only backslashes.
std::wstring name_for_loader(const std::string& name) {
  std::wstring converted = wide(name);
  std::ranges::replace(converted, L'/', L'\\');
  return converted;
}

}  // namespace

Library::Library(void* handle) : handle_(handle) {}

Library::~Library() {
  if (handle_ != nullptr) FreeLibrary(static_cast<HMODULE>(handle_));
}

Library Library::load(const std::string& name, Scope /*scope*/) {
  // Without this, a damaged DLL opens a message box.
  DWORD error_mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &error_mode);
  HMODULE module = LoadLibraryW(name_for_loader(name).c_str());
  SetThreadErrorMode(error_mode, nullptr);
  if (module != nullptr) {
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       reinterpret_cast<const wchar_t*>(module), &module);
  }
  return Library(module);
}

Library Library::already_loaded(const std::string& name) {
  HMODULE module = nullptr;
  GetModuleHandleExW(0, name.empty() ? nullptr : name_for_loader(name).c_str(), &module);
  return Library(module);
}

void* Library::symbol(const char* name) const {
  if (handle_ == nullptr) return nullptr;
  return without_hook(reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name)));
}

const void* Library::address() const { return handle_; }

std::string library_containing(const void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                     static_cast<const wchar_t*>(address), &module);
  if (address == nullptr || module == nullptr || module == GetModuleHandleW(nullptr)) return {};
  return utf8(loaded_module_file(module));
}

}  // namespace backstall::platform
