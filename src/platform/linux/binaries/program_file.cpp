// Reads ELF files with libelf.

#include "platform/binaries/program_file.hpp"

#include <gelf.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <sstream>

#include "platform/file.hpp"
#include "platform/injection.hpp"
#include "platform/linux/dynamic_linker.hpp"

namespace backstall::platform {
namespace {

namespace fs = std::filesystem;

using ElfFile = std::unique_ptr<Elf, decltype(&elf_end)>;

ElfFile elf_in(const Mapping& file) {
  elf_version(EV_CURRENT);
  return {elf_memory(reinterpret_cast<char*>(file.bytes().data()), file.bytes().size()), elf_end};
}

// Visits the sections of one type in a 64-bit file, with their data and a function that reads their strings.
template <class Visitor>
void for_each_section(const fs::path& path, GElf_Word type, Visitor&& visit) {
  const Mapping file = Mapping::read_file(path);
  const ElfFile elf = elf_in(file);
  if (!elf || gelf_getclass(elf.get()) != ELFCLASS64) return;
  for (Elf_Scn* section = elf_nextscn(elf.get(), nullptr); section != nullptr;
       section = elf_nextscn(elf.get(), section)) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != type) continue;
    visit(elf_getdata(section, nullptr), [&](std::size_t offset) {
      const char* text = elf_strptr(elf.get(), header.sh_link, offset);
      return std::string_view(text != nullptr ? text : "");
    });
  }
}

// The entries of the dynamic section that are strings.
std::multimap<std::int64_t, std::string> dynamic_texts(const fs::path& path) {
  std::multimap<std::int64_t, std::string> texts;
  for_each_section(path, SHT_DYNAMIC, [&](Elf_Data* data, const auto& text_at) {
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr; ++i) {
      if (entry.d_tag == DT_NEEDED || entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH ||
          entry.d_tag == DT_SONAME)
        texts.emplace(entry.d_tag, text_at(entry.d_un.d_val));
    }
  });
  return texts;
}

std::vector<std::string> versions_defined_by(const fs::path& library) {
  std::vector<std::string> names;
  for_each_section(library, SHT_GNU_verdef, [&](Elf_Data* data, const auto& text_at) {
    GElf_Verdef version;
    for (GElf_Word offset = 0; gelf_getverdef(data, static_cast<int>(offset), &version) != nullptr;
         offset += version.vd_next) {
      GElf_Verdaux name;
      // The base version is the library's own name.
      if ((version.vd_flags & VER_FLG_BASE) == 0 &&
          gelf_getverdaux(data, static_cast<int>(offset + version.vd_aux), &name) != nullptr)
        names.emplace_back(text_at(name.vda_name));
      // The list ends with a distance of 0. In a damaged file, a distance may also overflow.
      if (offset + version.vd_next <= offset) break;
    }
  });
  return names;
}

// Looks for `name` in the folders of a program's RPATH or RUNPATH. Empty if it is not there.
fs::path find_in_run_path(const std::string& run_path, const fs::path& program, const std::string& name) {
  std::error_code ignored;
  std::istringstream folders(run_path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(origin))
        folder.replace(0, origin.size(), fs::canonical(program, ignored).parent_path());
    }
    if (fs::path path = fs::path(folder) / name; fs::exists(path, ignored)) return path;
  }
  return {};
}

}  // namespace

ProgramKind kind_of_program(const fs::path& program) {
  const Mapping file = Mapping::read_file(program);
  const ElfFile elf = elf_in(file);
  if (!elf || elf_kind(elf.get()) != ELF_K_ELF) return ProgramKind::kUsual;
  if (gelf_getclass(elf.get()) == ELFCLASS32) return ProgramKind::k32Bit;
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_INTERP) return ProgramKind::kUsual;
  }
  // The dynamic linker itself has no interpreter either, but starts dynamic programs. It has a SONAME.
  return dynamic_texts(program).contains(DT_SONAME) ? ProgramKind::kUsual : ProgramKind::kStatic;
}

std::vector<std::string> exports_of(const fs::path& library) {
  // GNU ld also writes a symbol for each version, but lld does not.
  std::vector<std::string> names = versions_defined_by(library);
  for_each_section(library, SHT_DYNSYM, [&](Elf_Data* data, const auto& text_at) {
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const std::string_view name = text_at(symbol.st_name);
      if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) != STT_NOTYPE && name != "_init" &&
          name != "_fini" && !name.empty())
        names.emplace_back(name);
    }
  });
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::vector<std::string> libraries_linked_by(const fs::path& program) {
  std::vector<std::string> names;
  for (const auto& [tag, text] : dynamic_texts(program)) {
    if (tag == DT_NEEDED) names.push_back(text);
  }
  return names;
}

std::optional<BundledLibrary> bundled_library(const fs::path& program, const std::string& name) {
  const std::multimap<std::int64_t, std::string> texts = dynamic_texts(program);
  // The linker searches RPATH before LD_LIBRARY_PATH and RUNPATH after it. A RUNPATH disables the RPATH.
  const bool precedes_shim_folders = !texts.contains(DT_RUNPATH);
  std::optional<BundledLibrary> found;
  for (const auto& [tag, text] : texts) {
    if (tag != DT_RPATH && tag != DT_RUNPATH) continue;
    if (fs::path path = find_in_run_path(text, program, name); !path.empty())
      found = {std::move(path), precedes_shim_folders};
  }
  return found;
}

fs::path system_library(const std::string& name) {
  for (const std::string& path : library_candidates(name, "")) {
    // A library for another architecture reads as having no exports.
    if (!belongs_to_backstall(path) && !exports_of(path).empty()) return path;
  }
  return {};
}

}  // namespace backstall::platform
