// The import and export tables of a module that is loaded in this process.
//
// Nothing here allocates or takes a lock, so it may be used while the loader calls back.

#pragma once

#include <windows.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace backstall::platform {

// Writes to memory that may be read-only, and leaves its protection as it was.
template <class Word>
bool write_protected(Word& word, Word value);

class PeImage {
 public:
  explicit PeImage(const void* base) : base_(static_cast<std::byte*>(const_cast<void*>(base))) {}

  [[nodiscard]] const IMAGE_NT_HEADERS64& headers() const {
    return *at<IMAGE_NT_HEADERS64>(at<IMAGE_DOS_HEADER>(0)->e_lfanew);
  }
  [[nodiscard]] std::span<std::byte> bytes() const { return {base_, headers().OptionalHeader.SizeOfImage}; }
  [[nodiscard]] bool contains(const void* address) const {
    return address >= base_ && address < base_ + bytes().size();
  }
  template <class T>
  [[nodiscard]] T* at(std::size_t offset) const {
    return reinterpret_cast<T*>(base_ + offset);
  }
  // `entry` is one of IMAGE_DIRECTORY_ENTRY_*. Both numbers are 0 if the module has no such directory.
  [[nodiscard]] IMAGE_DATA_DIRECTORY directory(unsigned entry) const {
    const IMAGE_OPTIONAL_HEADER64& header = headers().OptionalHeader;
    const bool exists = header.Magic == IMAGE_NT_OPTIONAL_HDR64_MAGIC && entry < header.NumberOfRvaAndSizes;
    return exists ? header.DataDirectory[entry] : IMAGE_DATA_DIRECTORY{};
  }

  // Calls `visit(name, slot)` for each import, where `slot` holds the function's address once it is bound.
  // The name is null for an import by number.
  template <class Visit>
  void for_each_import(Visit visit) const {
    const DWORD table = directory(IMAGE_DIRECTORY_ENTRY_IMPORT).VirtualAddress;
    if (table == 0) return;
    for (auto* library = at<IMAGE_IMPORT_DESCRIPTOR>(table); library->Name != 0 && library->FirstThunk != 0;
         ++library) {
      void** slots = at<void*>(library->FirstThunk);
      const auto* names = at<std::uint64_t>(library->OriginalFirstThunk);
      for (std::size_t i = 0; slots[i] != nullptr; ++i) {
        const bool has_name = library->OriginalFirstThunk != 0 && !IMAGE_SNAP_BY_ORDINAL64(names[i]);
        visit(has_name ? at<const char>(names[i] + offsetof(IMAGE_IMPORT_BY_NAME, Name)) : nullptr, slots[i]);
      }
    }
  }

  // Calls `visit(name, offset)` for each named export, where `offset` is its entry in the export table.
  template <class Visit>
  void for_each_export(Visit visit) const {
    const DWORD table = directory(IMAGE_DIRECTORY_ENTRY_EXPORT).VirtualAddress;
    if (table == 0) return;
    const auto& exports = *at<IMAGE_EXPORT_DIRECTORY>(table);
    for (DWORD i = 0; i < exports.NumberOfNames; ++i) {
      const WORD index = at<WORD>(exports.AddressOfNameOrdinals)[i];
      visit(at<const char>(at<DWORD>(exports.AddressOfNames)[i]),
            at<DWORD>(exports.AddressOfFunctions)[index]);
    }
  }

  // Whether an entry of the export table only names a function of another DLL.
  [[nodiscard]] bool is_forwarded(DWORD offset) const {
    const IMAGE_DATA_DIRECTORY table = directory(IMAGE_DIRECTORY_ENTRY_EXPORT);
    return offset - table.VirtualAddress < table.Size;
  }

 private:
  std::byte* base_;
};

}  // namespace backstall::platform
