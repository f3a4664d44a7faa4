// Reads ELF symbols and DWARF debug information with libdw.

#include "platform/binaries/symbols.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <set>
#include <utility>

#include "platform/binaries/function_name.hpp"
#include "platform/environment.hpp"

namespace backstall::platform {
namespace {

template <class T>
using Allocated = std::unique_ptr<T, decltype(&std::free)>;

std::string name_of(Dwarf_Die& function);

// An inlined lambda is only called "operator()". Its declaration lies inside the function that it is written
// in, which gives it the name that it would have as a symbol.
std::string enclosing_name_of(Dwarf_Die function) {
  Dwarf_Attribute attribute;
  for (const unsigned link : {DW_AT_abstract_origin, DW_AT_specification})
    dwarf_formref_die(dwarf_attr(&function, link, &attribute), &function);
  Dwarf_Die* found = nullptr;
  const int count = dwarf_getscopes_die(&function, &found);
  const Allocated<Dwarf_Die> scopes(found, std::free);
  for (int i = 1; i < count; ++i) {
    if (dwarf_tag(found + i) == DW_TAG_subprogram) return name_of(found[i]) + "::{lambda}::";
  }
  return {};
}

std::string name_of(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  const char* linkage = dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
  std::string name = short_name(linkage != nullptr ? linkage : dwarf_diename(&function));
  return name == "operator()" ? enclosing_name_of(function) + name : name;
}

SourceLocation call_site_of(Dwarf_Die& inlined, Dwarf_Die* unit) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_file, &attribute), &file);
  dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_line, &attribute), &line);
  const char* path =
      dwarf_getsrcfiles(unit, &files, nullptr) == 0 ? dwarf_filesrc(files, file, nullptr, nullptr) : nullptr;
  return {{}, path != nullptr ? path : "", static_cast<int>(line)};
}

// Finds the compilation unit of an address. Only GCC writes a table for that, so it may take a search.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && dwarf_haspc(unit, address - bias) > 0) return unit;
  for (unit = dwfl_module_nextcu(module, nullptr, &bias); unit != nullptr;
       unit = dwfl_module_nextcu(module, unit, &bias)) {
    if (dwarf_haspc(unit, address - bias) > 0) break;
  }
  return unit;
}

// The functions around an address, outermost first.
void find_functions(Dwarf_Die parent, Dwarf_Addr address, std::vector<Dwarf_Die>& functions) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    const bool holds_it = dwarf_haspc(&child, address) > 0;
    if (holds_it && (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine))
      functions.push_back(child);
    if (holds_it || tag == DW_TAG_namespace) find_functions(child, address, functions);
    if (holds_it) return;
  }
}

std::vector<SourceLocation> locations_at(Dwfl_Module* module, Dwarf_Addr address) {
  GElf_Off offset = 0;
  GElf_Sym symbol;
  const char* symbol_name =
      dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
  // In a stripped module the nearest symbol may belong to some other function.
  const std::string outermost =
      symbol_name != nullptr && offset < symbol.st_size ? short_name(symbol_name) : "";

  std::vector<SourceLocation> locations;
  SourceLocation location;
  Dwarf_Addr bias = 0;
  if (Dwarf_Die* unit = unit_at(module, address, bias)) {
    if (Dwarf_Line* line = dwarf_getsrc_die(unit, address - bias)) {
      const char* file = dwarf_linesrc(line, nullptr, nullptr);
      location.file = file != nullptr ? file : "";
      dwarf_lineno(line, &location.line);
    }
    std::vector<Dwarf_Die> functions;
    find_functions(*unit, address - bias, functions);
    for (; !functions.empty() && dwarf_tag(&functions.back()) == DW_TAG_inlined_subroutine;
         functions.pop_back()) {
      location.function = name_of(functions.back());
      locations.push_back(std::exchange(location, call_site_of(functions.back(), unit)));
    }
    if (!functions.empty()) location.function = name_of(functions.back());
  }
  if (!outermost.empty()) location.function = outermost;
  if (!location.function.empty() || location.line > 0) locations.push_back(location);
  return locations;
}

bool has_build_id(Dwfl_Module* module, const std::string& expected) {
  const unsigned char* bytes = nullptr;
  GElf_Addr address = 0;
  const int size = dwfl_module_build_id(module, &bytes, &address);
  std::string found;
  for (int i = 0; i < size; ++i) found += fmt::format("{:02x}", bytes[i]);
  return found == expected;
}

}  // namespace

std::map<std::uint32_t, std::vector<SourceLocation>> locate_calls(const std::string& path,
                                                                  const std::string& build_id,
                                                                  const std::set<std::uint32_t>& offsets,
                                                                  const std::string& debug_folder) {
  // The C library's debug file is large, and its frames are never shown.
  if (path.find("/libc.so") != std::string::npos) return {};
  // Looking a build id up on a server would tell the server what the user runs, and may take minutes.
  unsetenv("DEBUGINFOD_URLS");
  std::string search_path = join_path_lists(":.debug:/usr/lib/debug", debug_folder);
  char* search_path_text = search_path.data();
  const Dwfl_Callbacks callbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                 dwfl_offline_section_address, &search_path_text};
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(dwfl_begin(&callbacks), dwfl_end);
  Dwfl_Module* module = dwfl_report_elf(session.get(), path.c_str(), path.c_str(), -1, 0, true);
  dwfl_report_end(session.get(), nullptr, nullptr);
  if (module == nullptr || !has_build_id(module, build_id)) return {};
  std::map<std::uint32_t, std::vector<SourceLocation>> calls;
  for (const std::uint32_t offset : offsets) {
    // A return address is that of the instruction after the call.
    std::vector<SourceLocation> locations = locations_at(module, offset - 1);
    if (!locations.empty()) calls[offset] = std::move(locations);
  }
  return calls;
}

}  // namespace backstall::platform
