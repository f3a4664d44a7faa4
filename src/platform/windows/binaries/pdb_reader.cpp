// Reads a PDB with DbgHelp, which is a part of Windows.

#include <windows.h>
// It needs windows.h.
#include <dbghelp.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <memory>

#include "platform/binaries/function_name.hpp"
#include "platform/windows/binaries/symbol_readers.hpp"
#include "platform/windows/loaded_modules.hpp"
#include "platform/windows/wide_text.hpp"

// NOLINTBEGIN(readability-identifier-naming): MinGW's header lacks these functions of Windows 8.
extern "C" {
DWORD IMAGEAPI SymAddrIncludeInlineTrace(HANDLE, DWORD64);
BOOL IMAGEAPI SymQueryInlineTrace(HANDLE, DWORD64, DWORD, DWORD64, DWORD64, DWORD*, DWORD*);
BOOL IMAGEAPI SymFromInlineContextW(HANDLE, DWORD64, ULONG, DWORD64*, SYMBOL_INFOW*);
BOOL IMAGEAPI SymGetLineFromInlineContextW(HANDLE, DWORD64, ULONG, DWORD64, DWORD*, IMAGEHLP_LINEW64*);
}
// NOLINTEND(readability-identifier-naming)

namespace backstall::platform {
namespace {

// What a module says about its PDB. The path that the linker wrote it to follows.
struct PdbRecord {
  std::array<char, 4> format;
  GUID signature;
  DWORD age;
};

// A folder's short name has only ASCII letters, so it is safe where DbgHelp narrows a path to the code page.
// Empty if there is no such folder.
std::wstring short_folder_name(const std::filesystem::path& folder) {
  std::wstring name(GetShortPathNameW(folder.c_str(), nullptr, 0), L'\0');
  const DWORD size = GetShortPathNameW(folder.c_str(), name.data(), static_cast<DWORD>(name.size()));
  return name.substr(0, size < name.size() ? size : 0);
}

// Only folders that exist, so that no entry names a symbol server. A folder on the network that the module
// names is left out, as the module would then choose which machine is asked.
std::wstring pdb_search_path(const std::filesystem::path& module, const std::filesystem::path& linked_pdb,
                             const std::filesystem::path& debug_folder) {
  const bool is_on_a_drive = linked_pdb.native().find(L':') == 1;
  std::wstring list;
  for (const std::filesystem::path& folder :
       {module.parent_path(), debug_folder,
        is_on_a_drive ? linked_pdb.parent_path() : std::filesystem::path()}) {
    const std::wstring name = short_folder_name(folder);
    if (!name.empty() && name.find_first_of(L"*;") == std::wstring::npos)
      list += (list.empty() ? L"" : L";") + name;
  }
  return list;
}

// Names a lambda as GCC does, which the analysis knows. Microsoft's form is f::__l2::<lambda_1>::operator().
std::string short_pdb_name(std::string name) {
  constexpr std::string_view kAnonymous = "`anonymous namespace'::";
  for (std::size_t place = 0; (place = name.find(kAnonymous)) != std::string::npos;)
    name.erase(place, kAnonymous.size());
  const std::size_t lambda = name.find("::<lambda");
  if (lambda == std::string::npos || !name.ends_with("operator()") ||
      std::count(name.data(), &name[lambda], '<') != std::count(name.data(), &name[lambda], '>'))
    return short_name(name.c_str());
  name.resize(std::min({lambda, name.find("::__l"), name.find("::`")}));
  std::erase_if(name, [](char letter) { return letter == '`' || letter == '\''; });
  return short_name(name.c_str()) + "::{lambda}::operator()";
}

// DbgHelp writes a symbol's name past the end of its struct.
struct NamedSymbol {
  SYMBOL_INFOW info;
  std::array<wchar_t, MAX_SYM_NAME> rest_of_name;
};

class PdbSession {
 public:
  explicit PdbSession(const std::wstring& search_path) {
    SymSetOptions(SYMOPT_EXACT_SYMBOLS | SYMOPT_IGNORE_CVREC | SYMOPT_IGNORE_NT_SYMPATH | SYMOPT_LOAD_LINES |
                  SYMOPT_UNDNAME | SYMOPT_FAIL_CRITICAL_ERRORS | SYMOPT_NO_PROMPTS);
    SymInitializeW(this, search_path.c_str(), FALSE);
  }
  PdbSession(const PdbSession&) = delete;
  PdbSession& operator=(const PdbSession&) = delete;
  ~PdbSession() { SymCleanup(this); }

  // Without the right PDB, DbgHelp would name each address after the nearest export.
  bool load(const std::string& path, const PeImage& image, const PdbRecord& record) {
    IMAGEHLP_MODULEW64 module{.SizeOfStruct = sizeof module};
    return SymLoadModuleExW(this, nullptr, wide(path).c_str(), nullptr, kBase,
                            static_cast<DWORD>(image.bytes().size()), nullptr, 0) != 0 &&
           SymGetModuleInfoW64(this, kBase, &module) != 0 && module.SymType == SymPdb &&
           module.PdbUnmatched == 0 && module.PdbSig70 == record.signature;
  }

  std::vector<SourceLocation> locations_at(std::uint32_t offset) {
    const DWORD64 address = kBase + offset;
    const DWORD inlined = SymAddrIncludeInlineTrace(this, address);
    DWORD context = INLINE_FRAME_CONTEXT_IGNORE;
    DWORD frame = 0;
    if (inlined == 0 || SymQueryInlineTrace(this, address, 0, address, address, &context, &frame) == 0)
      return {location_at(address, INLINE_FRAME_CONTEXT_IGNORE)};
    std::vector<SourceLocation> locations;
    locations.reserve(inlined + 1);
    for (DWORD depth = 0; depth < inlined; ++depth)
      locations.push_back(location_at(address, context + depth));
    locations.push_back(location_at(address, INLINE_FRAME_CONTEXT_IGNORE));
    return locations;
  }

 private:
  static constexpr DWORD64 kBase = 0x10000000;

  SourceLocation location_at(DWORD64 address, DWORD context) {
    const bool is_inlined = context != INLINE_FRAME_CONTEXT_IGNORE;
    SourceLocation location;
    NamedSymbol symbol{.info = {.SizeOfStruct = sizeof(SYMBOL_INFOW), .MaxNameLen = MAX_SYM_NAME}};
    DWORD64 distance = 0;
    // The nearest symbol may belong to some other function.
    if (is_inlined ? SymFromInlineContextW(this, address, context, &distance, &symbol.info) != 0
                   : SymFromAddrW(this, address, &distance, &symbol.info) != 0 &&
                         distance < symbol.info.Size && (symbol.info.Flags & SYMFLAG_EXPORT) == 0)
      location.function = short_pdb_name(utf8(symbol.info.Name));
    IMAGEHLP_LINEW64 line{.SizeOfStruct = sizeof line};
    DWORD line_distance = 0;
    const BOOL has_line = is_inlined
                              ? SymGetLineFromInlineContextW(this, address, context, 0, &line_distance, &line)
                              : SymGetLineFromAddrW64(this, address, &line_distance, &line);
    // Microsoft's compiler marks code that has no line with numbers from this one on.
    constexpr DWORD kNoLine = 0xf00f00;
    if (has_line != 0 && line.LineNumber < kNoLine && !location.function.empty())
      location = {location.function, utf8(line.FileName), static_cast<int>(line.LineNumber)};
    return location;
  }
};

}  // namespace

SymbolReader pdb_reader(const std::string& path, const PeImage& image, const std::string& debug_folder) {
  const std::span<const std::byte> bytes = pdb_record_of(image);
  PdbRecord record{};
  if (bytes.size() <= sizeof record) return {};
  std::memcpy(&record, bytes.data(), sizeof record);
  const auto* name = reinterpret_cast<const char*>(bytes.data() + sizeof record);
  const std::string_view linked_pdb(name, strnlen(name, bytes.size() - sizeof record));
  // MinGW's linker writes its build id as such a record, with no path.
  if (linked_pdb.empty()) return {};
  const auto session = std::make_shared<PdbSession>(pdb_search_path(path, linked_pdb, debug_folder));
  if (!session->load(path, image, record)) return {};
  return [session](std::uint32_t offset) { return session->locations_at(offset); };
}

}  // namespace backstall::platform
