#include "cli/launch/program_file.hpp"

#include <gelf.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <sstream>

#include "platform/file.hpp"

namespace backstall::cli {
namespace {

namespace fs = std::filesystem;

using ElfFile = std::unique_ptr<Elf, decltype(&elf_end)>;

ElfFile elf_in(const platform::Mapping& file) {
  elf_version(EV_CURRENT);
  return {elf_memory(reinterpret_cast<char*>(file.bytes().data()), file.bytes().size()), elf_end};
}

// Visits the 64-bit file's sections of one type, with their data and a way to read their texts.
template <class Visitor>
void for_each_section(const std::string& path, GElf_Word type, Visitor&& visit) {
  const platform::Mapping file = platform::Mapping::read_file(path);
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

// The entries of the dynamic section that are texts.
std::multimap<std::int64_t, std::string> dynamic_texts(const std::string& path) {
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

// Empty if there is none.
std::string loader_in(const std::string& search_path, const fs::path& program) {
  std::error_code ignored;
  std::istringstream folders(search_path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(origin))
        folder.replace(0, origin.size(), fs::canonical(program, ignored).parent_path());
    }
    if (const fs::path path = fs::path(folder) / "libOpenCL.so.1"; fs::exists(path, ignored)) return path;
  }
  return {};
}

}  // namespace

ProgramKind kind_of_program(const std::string& path) {
  const platform::Mapping file = platform::Mapping::read_file(path);
  const ElfFile elf = elf_in(file);
  if (!elf || elf_kind(elf.get()) != ELF_K_ELF) return ProgramKind::kUsual;
  if (gelf_getclass(elf.get()) == ELFCLASS32) return ProgramKind::k32Bit;
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_INTERP) return ProgramKind::kUsual;
  }
  // The dynamic linker needs no other, and can be run to start a program.
  return dynamic_texts(path).contains(DT_SONAME) ? ProgramKind::kUsual : ProgramKind::kStatic;
}

std::vector<std::string> exports_of(const std::string& path) {
  std::vector<std::string> names;
  for_each_section(path, SHT_DYNSYM, [&](Elf_Data* data, const auto& text_at) {
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const std::string_view name = text_at(symbol.st_name);
      if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) != STT_NOTYPE && name != "_init" &&
          name != "_fini" && !name.empty())
        names.emplace_back(name);
    }
  });
  std::ranges::sort(names);
  return names;
}

OwnLoader own_loader_of(const std::string& path) {
  const std::multimap<std::int64_t, std::string> texts = dynamic_texts(path);
  using Place = OwnLoader::Place;
  OwnLoader found;
  for (const auto& [tag, text] : texts) {
    if (tag == DT_NEEDED && text.starts_with("libOpenCL") && text != "libOpenCL.so.1" &&
        text != "libOpenCL.so") {
      return {Place::kOwnName};
    }
    std::string loader = tag == DT_RPATH || tag == DT_RUNPATH ? loader_in(text, path) : "";
    // A RUNPATH makes the linker ignore the RPATH.
    if (!loader.empty())
      found = {texts.contains(DT_RUNPATH) ? Place::kBehindSearchPath : Place::kAheadOfSearchPath,
               std::move(loader)};
  }
  return found;
}

}  // namespace backstall::cli
