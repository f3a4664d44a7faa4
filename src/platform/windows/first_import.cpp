#include "platform/windows/first_import.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "platform/windows/nearby_memory.hpp"
#include "platform/windows/pe_image.hpp"

namespace backstall::platform {
namespace {

using DataDirectories = std::array<IMAGE_DATA_DIRECTORY, IMAGE_NUMBEROF_DIRECTORY_ENTRIES>;

// What is written into the process. The new list of imports follows it.
struct AddedImport {
  static constexpr std::uint64_t kMagic = 0x31'74'72'6F'70'6D'49'42;

  std::uint64_t magic = kMagic;
  DataDirectories original{};
  std::array<char, kMaxImportName> name{};
  std::array<std::uint64_t, 2> wanted{IMAGE_ORDINAL_FLAG64 | 1, 0};
  std::array<std::uint64_t, 2> bound{IMAGE_ORDINAL_FLAG64 | 1, 0};
};

template <class T>
std::optional<T> read_remote(HANDLE process, const std::byte* address) {
  T value{};
  return ReadProcessMemory(process, address, &value, sizeof value, nullptr) != 0 ? std::optional(value)
                                                                                 : std::nullopt;
}

bool write_remote(HANDLE process, std::byte* address, const void* bytes, std::size_t size) {
  DWORD before = 0;
  if (VirtualProtectEx(process, address, size, PAGE_READWRITE, &before) == 0) return false;
  const bool is_written = WriteProcessMemory(process, address, bytes, size, nullptr) != 0;
  VirtualProtectEx(process, address, size, before, &before);
  return is_written;
}

// The list's size in the header is not reliable, so this reads up to its last entry, as the loader does.
std::optional<std::vector<IMAGE_IMPORT_DESCRIPTOR>> read_import_list(HANDLE process, const std::byte* base,
                                                                     DWORD offset) {
  std::vector<IMAGE_IMPORT_DESCRIPTOR> imports;
  for (; offset != 0; offset += sizeof(IMAGE_IMPORT_DESCRIPTOR)) {
    const auto entry = read_remote<IMAGE_IMPORT_DESCRIPTOR>(process, base + offset);
    if (!entry) return std::nullopt;
    if (entry->Name == 0 || entry->FirstThunk == 0) break;
    imports.push_back(*entry);
  }
  return imports;
}

IMAGE_DATA_DIRECTORY section_holding(HANDLE process, const RemoteExecutable& executable, DWORD offset) {
  const IMAGE_FILE_HEADER& file = executable.headers.FileHeader;
  const std::byte* sections =
      executable.headers_address + offsetof(IMAGE_NT_HEADERS64, OptionalHeader) + file.SizeOfOptionalHeader;
  for (std::size_t i = 0; i < file.NumberOfSections; ++i) {
    const auto section =
        read_remote<IMAGE_SECTION_HEADER>(process, sections + i * sizeof(IMAGE_SECTION_HEADER));
    if (section && offset - section->VirtualAddress < section->SizeOfRawData)
      return {section->VirtualAddress, section->SizeOfRawData};
  }
  return {};
}

}  // namespace

std::optional<RemoteExecutable> find_executable(HANDLE process) {
  MEMORY_BASIC_INFORMATION region{};
  for (std::byte* address = nullptr; VirtualQueryEx(process, address, &region, sizeof region) != 0;
       address = static_cast<std::byte*>(region.BaseAddress) + region.RegionSize) {
    if (region.Type != MEM_IMAGE || region.AllocationBase != address) continue;
    const auto start = read_remote<IMAGE_DOS_HEADER>(process, address);
    if (!start || start->e_magic != IMAGE_DOS_SIGNATURE) continue;
    const auto headers = read_remote<IMAGE_NT_HEADERS64>(process, address + start->e_lfanew);
    if (headers && headers->Signature == IMAGE_NT_SIGNATURE &&
        (headers->FileHeader.Characteristics & IMAGE_FILE_DLL) == 0)
      return RemoteExecutable{address, address + start->e_lfanew, *headers};
  }
  return std::nullopt;
}

bool add_first_import(HANDLE process, const RemoteExecutable& executable, const std::string& library) {
  const IMAGE_OPTIONAL_HEADER64& header = executable.headers.OptionalHeader;
  AddedImport added;
  if (header.NumberOfRvaAndSizes < added.original.size() || library.size() >= added.name.size()) return false;
  std::ranges::copy(header.DataDirectory, added.original.begin());
  std::ranges::copy(library, added.name.begin());
  const DWORD old_list = added.original[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;

  if (old_list >= header.SizeOfImage) {
    std::byte* earlier = executable.base + old_list - sizeof(AddedImport);
    if (read_remote<std::uint64_t>(process, earlier) == AddedImport::kMagic)
      return write_remote(process, earlier + offsetof(AddedImport, name), added.name.data(),
                          added.name.size());
  }

  auto imports = read_import_list(process, executable.base, old_list);
  if (!imports) return false;
  const std::size_t list_bytes = (imports->size() + 2) * sizeof(IMAGE_IMPORT_DESCRIPTOR);
  auto* memory = static_cast<std::byte*>(allocate_within_reach(
      process, {executable.base, header.SizeOfImage}, sizeof added + list_bytes, SearchFrom::kNearEnd));
  if (memory == nullptr) return false;
  const auto offset_of = [&](std::size_t part) {
    return static_cast<DWORD>(memory + part - executable.base);
  };
  IMAGE_IMPORT_DESCRIPTOR first{};
  first.OriginalFirstThunk = offset_of(offsetof(AddedImport, wanted));
  first.Name = offset_of(offsetof(AddedImport, name));
  first.FirstThunk = offset_of(offsetof(AddedImport, bound));
  imports->insert(imports->begin(), first);
  imports->emplace_back();

  DataDirectories changed = added.original;
  changed[IMAGE_DIRECTORY_ENTRY_IMPORT] = {offset_of(sizeof added), static_cast<DWORD>(list_bytes)};
  // With addresses that were bound ahead of time, the loader would not read the list.
  changed[IMAGE_DIRECTORY_ENTRY_BOUND_IMPORT] = {};
  // Where the file does not say where its imports' slots are, the loader unprotects the section of the list.
  if (changed[IMAGE_DIRECTORY_ENTRY_IAT].VirtualAddress == 0)
    changed[IMAGE_DIRECTORY_ENTRY_IAT] = section_holding(process, executable, old_list);
  return write_remote(process, memory, &added, sizeof added) &&
         write_remote(process, memory + sizeof added, imports->data(), list_bytes) &&
         write_remote(process,
                      executable.headers_address + offsetof(IMAGE_NT_HEADERS64, OptionalHeader.DataDirectory),
                      changed.data(), sizeof changed);
}

void restore_own_imports() {
  const PeImage program(GetModuleHandleW(nullptr));
  const DWORD list = program.directory(IMAGE_DIRECTORY_ENTRY_IMPORT).VirtualAddress;
  if (list < program.bytes().size()) return;
  // Another tool may have moved the list in the same way.
  const auto added =
      read_remote<AddedImport>(GetCurrentProcess(), program.at<std::byte>(list - sizeof(AddedImport)));
  if (!added || added->magic != AddedImport::kMagic) return;
  auto* directories = const_cast<IMAGE_DATA_DIRECTORY*>(program.headers().OptionalHeader.DataDirectory);
  write_remote(GetCurrentProcess(), reinterpret_cast<std::byte*>(directories), added->original.data(),
               sizeof added->original);
}

}  // namespace backstall::platform
