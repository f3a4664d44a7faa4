#include "platform/linux/launchers.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace backstall::platform {
namespace {

// A mapped file that is read as 64-bit ELF. What lies beyond its end reads as empty.
class ElfView {
 public:
  explicit ElfView(const char* path) {
    struct stat status {};
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return;
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const auto size = static_cast<std::size_t>(status.st_size);
    void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (file >= 0) close(file);
    if (address != MAP_FAILED) bytes_ = {static_cast<const char*>(address), size};
    mode_ = status.st_mode;
  }
  ElfView(const ElfView&) = delete;
  ElfView& operator=(const ElfView&) = delete;
  ~ElfView() {
    if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  }

  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] bool sets_user() const { return (mode_ & (S_ISUID | S_ISGID)) != 0; }
  [[nodiscard]] std::string_view at(std::size_t offset, std::size_t size) const {
    return offset < bytes_.size()
               ? std::string_view(bytes_.data() + offset, std::min(size, bytes_.size() - offset))
               : "";
  }

  [[nodiscard]] std::string_view interpreter() const {
    for (std::size_t i = 0; i < header().e_phnum; ++i) {
      const auto segment = read<Elf64_Phdr>(header().e_phoff + i * sizeof(Elf64_Phdr));
      if (segment.p_type == PT_INTERP) return at(segment.p_offset, segment.p_filesz);
    }
    return {};
  }

  // The names of its dynamic symbols and of the libraries that it needs.
  [[nodiscard]] std::string_view names() const {
    const Elf64_Shdr strings = section(symbol_table().sh_link);
    return at(strings.sh_offset, strings.sh_size);
  }

  template <class Visitor>
  void for_each_export(Visitor&& visit) const {
    const Elf64_Shdr table = symbol_table();
    const std::string_view texts = names();
    for (std::size_t offset = 0; offset < std::min<std::size_t>(table.sh_size, size());
         offset += sizeof(Elf64_Sym)) {
      const auto symbol = read<Elf64_Sym>(table.sh_offset + offset);
      if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) == STT_NOTYPE ||
          symbol.st_name >= texts.size())
        continue;
      const char* text = texts.data() + symbol.st_name;
      const std::string_view name(text, strnlen(text, texts.size() - symbol.st_name));
      if (!name.empty() && name != "_init" && name != "_fini") visit(name);
    }
  }

 private:
  template <class T>
  [[nodiscard]] T read(std::size_t offset) const {
    T value{};
    if (const std::string_view bytes = at(offset, sizeof value); bytes.size() == sizeof value)
      std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }
  [[nodiscard]] Elf64_Ehdr header() const {
    return bytes_.starts_with(ELFMAG "\2") ? read<Elf64_Ehdr>(0) : Elf64_Ehdr{};
  }
  [[nodiscard]] Elf64_Shdr section(std::size_t index) const {
    return index < header().e_shnum ? read<Elf64_Shdr>(header().e_shoff + index * sizeof(Elf64_Shdr))
                                    : Elf64_Shdr{};
  }
  [[nodiscard]] Elf64_Shdr symbol_table() const {
    for (std::size_t i = 0; i < header().e_shnum; ++i) {
      if (section(i).sh_type == SHT_DYNSYM) return section(i);
    }
    return {};
  }

  std::string_view bytes_;
  mode_t mode_ = 0;
};

bool is_launcher_binary(const char* path) {
  constexpr std::size_t kMaxBytes = 4 << 20;
  // A sanitizer insists on being loaded first, and a program that uses the GPU itself is best left as it is.
  constexpr std::array<std::string_view, 7> kUnwanted{"san.so",    "san_init",  "libGL",    "libEGL",
                                                      "libOpenGL", "libOpenCL", "libpython"};
  const ElfView file(path);
  // The dynamic linker refuses a preload for a program that gains privileges, and says so.
  if (file.sets_user() || getxattr(path, "security.capability", nullptr, 0) > 0 || getuid() != geteuid())
    return false;
  // An AppImage may be linked statically. The hook then passes through it to its AppRun.
  if (file.at(EI_ABIVERSION, 3) == "AI\2") return file.at(EI_CLASS, 1) == "\2";
  const auto mentions = [&](std::string_view text) {
    return file.names().find(text) != std::string_view::npos;
  };
  const bool has_systems_linker =
      file.interpreter().starts_with("/lib64/ld-linux") || file.interpreter().starts_with("/lib/ld-linux");
  return file.size() <= kMaxBytes && has_systems_linker && mentions("execv") &&
         std::ranges::none_of(kUnwanted, mentions);
}

std::uint64_t hash_of_name(std::string_view name) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : name) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

}  // namespace

bool is_launcher(const char* path) {
  std::array<char, 256> interpreter{};
  {
    const ElfView file(path);
    std::string_view line = file.at(0, interpreter.size() - 1);
    if (line.starts_with("#!")) {
      line.remove_prefix(std::min(line.find_first_not_of(" \t", 2), line.size()));
      std::copy_n(line.begin(), std::min(line.find_first_of(" \t\n"), line.size()), interpreter.begin());
    }
  }
  return is_launcher_binary(interpreter[0] != '\0' ? interpreter.data() : path);
}

bool shim_covers(const char* shim, const char* library) {
  std::array<std::uint64_t, 4096> hashes{};
  std::size_t count = 0;
  ElfView(shim).for_each_export([&](std::string_view name) {
    if (count < hashes.size()) hashes[count++] = hash_of_name(name);
  });
  std::ranges::sort(hashes);
  bool covers = true;
  ElfView(library).for_each_export([&](std::string_view name) {
    covers = covers && std::ranges::binary_search(hashes, hash_of_name(name));
  });
  return covers;
}

}  // namespace backstall::platform
