#include "platform/linux/relink.hpp"

#include <algorithm>
#include <cstring>

#include "platform/linux/loaded_image.hpp"

namespace backstall::platform {
namespace {

bool binds_a_function(const ElfW(Rela) & relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
#if defined(__x86_64__)
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#else
  return false;
#endif
}

void redirect_in(const LoadedImage& image, std::span<const Redirection> redirections) {
  const auto* symbols = image.table<const LoadedImage::Symbol>(DT_SYMTAB);
  const auto* names = image.table<const char>(DT_STRTAB);
  const auto scan = [&](int table, int size, std::size_t first) {
    const std::span relocations(image.table<const ElfW(Rela)>(table),
                                image.dynamic_value(size) / sizeof(ElfW(Rela)));
    for (const ElfW(Rela) & relocation : relocations.subspan(std::min(first, relocations.size()))) {
      if (!binds_a_function(relocation)) continue;
      const LoadedImage::Symbol& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      if (symbol.st_shndx != SHN_UNDEF) continue;
      for (const Redirection& redirection : redirections) {
        void** slot = at_address<void*>(image.bias() + relocation.r_offset);
        if (std::strcmp(names + symbol.st_name, redirection.symbol) != 0 || *slot == redirection.replacement)
          continue;
        image.with_write_access(std::as_bytes(std::span(slot, 1)),
                                [&] { __atomic_store_n(slot, redirection.replacement, __ATOMIC_RELEASE); });
      }
    }
  };
  scan(DT_RELA, DT_RELASZ, image.dynamic_value(DT_RELACOUNT));
  if (image.dynamic_value(DT_PLTREL) == DT_RELA) scan(DT_JMPREL, DT_PLTRELSZ, 0);
}

bool is_exported_function(const LoadedImage::Symbol& symbol) {
  return symbol.st_shndx != SHN_UNDEF && symbol.st_value != 0 && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
}

}  // namespace

bool redirect_imports(std::span<const Redirection> redirections) {
  bool left_out = false;
  const bool visited = for_each_image([&](const LoadedImage& image) {
    if (!image.is_relocated()) {
      left_out = true;
    } else if (!image.contains(reinterpret_cast<std::uintptr_t>(&redirect_imports))) {
      redirect_in(image, redirections);
    }
  });
  return visited && !left_out;
}

std::vector<Export> exported_functions(const void* module) {
  std::vector<Export> exports;
  with_image_containing(module, [&](const LoadedImage& image) {
    const auto* names = image.table<const char>(DT_STRTAB);
    for (const LoadedImage::Symbol& symbol : image.symbols()) {
      if (is_exported_function(symbol))
        exports.push_back({names + symbol.st_name, at_address<void>(image.bias() + symbol.st_value)});
    }
  });
  return exports;
}

void move_exports(const void* module, std::span<const Export> moved) {
  if (moved.empty()) return;
  with_image_containing(module, [&](const LoadedImage& image) {
    const auto* names = image.table<const char>(DT_STRTAB);
    image.with_write_access(std::as_bytes(image.symbols()), [&] {
      for (LoadedImage::Symbol& symbol : image.symbols()) {
        const auto found = std::ranges::find(moved, std::string_view(names + symbol.st_name), &Export::name);
        if (found == moved.end() || !is_exported_function(symbol)) continue;
        // The linker adds the bias to the value, and passes over a symbol whose value is 0.
        const auto address = reinterpret_cast<std::uintptr_t>(found->address);
        __atomic_store_n(&symbol.st_value, address != 0 ? address - image.bias() : 0, __ATOMIC_RELEASE);
      }
    });
  });
}

std::vector<void (*)()> take_finalisers(const void* module) {
  using Finaliser = void (*)();
  std::vector<Finaliser> taken;
  with_image_containing(module, [&](const LoadedImage& image) {
    const std::span table(image.table<Finaliser>(DT_FINI_ARRAY),
                          image.dynamic_value(DT_FINI_ARRAYSZ) / sizeof(Finaliser));
    std::vector<Finaliser> in_order(table.rbegin(), table.rend());
    const Finaliser nothing = [] {};
    if (image.with_write_access(std::as_bytes(table), [&] { std::ranges::fill(table, nothing); }))
      taken = std::move(in_order);
  });
  return taken;
}

}  // namespace backstall::platform
