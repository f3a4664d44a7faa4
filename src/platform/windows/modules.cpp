#include "platform/modules.hpp"

#include <windows.h>
// It needs windows.h.
#include <psapi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <memory>

#include "platform/caller_state.hpp"
#include "platform/windows/loaded_modules.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

using ModuleReference = std::unique_ptr<HINSTANCE__, decltype(&FreeLibrary)>;

ModuleReference reference_to_module_at(const void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, static_cast<const wchar_t*>(address), &module);
  return {module, FreeLibrary};
}

void append_hexadecimal(std::string& text, std::span<const std::byte> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const std::byte byte : bytes)
    text += {kDigits[std::to_integer<unsigned>(byte) / 16], kDigits[std::to_integer<unsigned>(byte) % 16]};
}

std::atomic<std::uint64_t> module_loads{1};
std::atomic<std::uint64_t> module_unloads{0};

void CALLBACK count_module_change(ULONG reason, const void* /*module*/, void* /*context*/) {
  constexpr ULONG kLoaded = 1;
  ++(reason == kLoaded ? module_loads : module_unloads);
}

// No import library has this function.
bool start_counting_module_changes() {
  using Register = LONG(NTAPI*)(ULONG, decltype(&count_module_change), void*, void**);
  auto* const function =
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "LdrRegisterDllNotification"));
  void* cookie = nullptr;
  return function != nullptr &&
         reinterpret_cast<Register>(function)(0, count_module_change, nullptr, &cookie) == 0;
}

// This runs as the module loads. At a first use, it could wait for a thread that holds the loader's lock.
[[maybe_unused]] const bool kCountsModuleChanges = start_counting_module_changes();

}  // namespace

std::wstring loaded_module_file(HMODULE module) {
  std::wstring path(MAX_PATH, L'\0');
  DWORD size = 0;
  while ((size = GetModuleFileNameW(module, path.data(), static_cast<DWORD>(path.size()))) == path.size())
    path.resize(2 * path.size());
  path.resize(size);
  return path;
}

bool for_each_loaded_module(const std::function<void(HMODULE module)>& visit) {
  const SavedErrorState saved;
  std::vector<HMODULE> modules;
  DWORD needed = 128 * sizeof(HMODULE);
  while (needed > modules.size() * sizeof(HMODULE)) {
    modules.resize(needed / sizeof(HMODULE));
    if (EnumProcessModules(GetCurrentProcess(), modules.data(), needed, &needed) == 0) return false;
  }
  for (HMODULE module : std::span(modules).first(needed / sizeof(HMODULE))) {
    if (const ModuleReference reference = reference_to_module_at(module)) visit(reference.get());
  }
  return true;
}

std::span<const std::byte> pdb_record_of(const PeImage& image) {
  const auto is_inside = [&](std::size_t offset, std::size_t size) {
    return offset != 0 && offset + size <= image.bytes().size();
  };
  const IMAGE_DATA_DIRECTORY table = image.directory(IMAGE_DIRECTORY_ENTRY_DEBUG);
  if (!is_inside(table.VirtualAddress, table.Size)) return {};
  for (const IMAGE_DEBUG_DIRECTORY& entry : std::span(image.at<IMAGE_DEBUG_DIRECTORY>(table.VirtualAddress),
                                                      table.Size / sizeof(IMAGE_DEBUG_DIRECTORY))) {
    if (entry.Type == IMAGE_DEBUG_TYPE_CODEVIEW && is_inside(entry.AddressOfRawData, entry.SizeOfData))
      return image.bytes().subspan(entry.AddressOfRawData, entry.SizeOfData);
  }
  return {};
}

std::string build_id_of(const PeImage& image) {
  constexpr std::size_t kBytesBeforePath = 24;
  const IMAGE_NT_HEADERS64& headers = image.headers();
  const std::array fields{headers.FileHeader.TimeDateStamp, headers.OptionalHeader.SizeOfImage,
                          headers.OptionalHeader.CheckSum};
  const std::span<const std::byte> pdb = pdb_record_of(image);
  std::string id;
  append_hexadecimal(id, std::as_bytes(std::span(fields)));
  append_hexadecimal(id, pdb.first(std::min(pdb.size(), kBytesBeforePath)));
  return id;
}

Module module_containing(std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses.
  const ModuleReference module = reference_to_module_at(reinterpret_cast<const void*>(address));
  if (!module) return {};
  const PeImage image(module.get());
  const auto begin = reinterpret_cast<std::uintptr_t>(module.get());
  return {utf8(loaded_module_file(module.get())), build_id_of(image), begin, begin,
          begin + image.bytes().size()};
}

std::vector<void*> find_exports(std::string_view library_prefix, std::span<const std::string_view> names) {
  std::vector<void*> addresses(names.size());
  for_each_loaded_module([&](HMODULE module) {
    const std::string path = utf8(loaded_module_file(module));
    const char* file_name = path.c_str() + (path.rfind('\\') + 1);
    if (_strnicmp(file_name, "lib", 3) == 0) file_name += 3;
    if (module != GetModuleHandleW(nullptr) &&
        _strnicmp(file_name, library_prefix.data(), library_prefix.size()) != 0)
      return;
    const PeImage image(module);
    image.for_each_export([&](std::string_view name, DWORD offset) {
      const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
      if (index < names.size() && addresses[index] == nullptr && !image.is_forwarded(offset))
        addresses[index] = image.at<void>(offset);
    });
  });
  return addresses;
}

ModuleChanges module_changes() { return {module_loads, module_unloads}; }

std::filesystem::path executable_path() { return loaded_module_file(nullptr); }

}  // namespace backstall::platform
