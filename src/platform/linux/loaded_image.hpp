// Reading and writing the ELF tables of the modules that are loaded in this process.

#pragma once

#include <link.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace backstall::platform {

template <class T>
T* at_address(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): ELF gives addresses.
}

// The ELF tables of a loaded module, as the dynamic linker uses them. It is valid only inside `visit`.
class LoadedImage {
 public:
  using Segment = ElfW(Phdr);
  using Symbol = ElfW(Sym);

  explicit LoadedImage(const dl_phdr_info& info) : info_(info) {}

  [[nodiscard]] std::string_view path() const { return info_.dlpi_name; }  // Empty for the program itself.
  [[nodiscard]] std::uintptr_t bias() const { return info_.dlpi_addr; }
  [[nodiscard]] std::span<const Segment> segments() const { return {info_.dlpi_phdr, info_.dlpi_phnum}; }
  [[nodiscard]] bool contains(std::uintptr_t address) const {
    return segment_at(address, PT_LOAD) != nullptr;
  }
  // False while another thread's dlopen is still relocating it.
  [[nodiscard]] bool is_relocated() const;

  // The value of the first entry of the dynamic section that has this tag, or 0.
  [[nodiscard]] std::uintptr_t dynamic_value(ElfW(Sxword) tag) const;
  // The table that an entry points to; null if there is none.
  template <class T>
  [[nodiscard]] T* table(ElfW(Sxword) tag) const {
    const std::uintptr_t value = dynamic_value(tag);
    // The linker adds the bias only to some entries, and only where the dynamic section is writable.
    return value == 0 ? nullptr : at_address<T>(value < bias() ? value + bias() : value);
  }
  // The texts of all entries that have this tag, such as DT_NEEDED.
  [[nodiscard]] std::vector<std::string_view> dynamic_texts(ElfW(Sxword) tag) const;
  [[nodiscard]] std::span<Symbol> symbols() const;

  // Runs `write` while the pages of `bytes` are writable. The bytes must lie in one segment. Returns false if
  // the system refuses.
  bool with_write_access(std::span<const std::byte> bytes, const std::function<void()>& write) const;

 private:
  [[nodiscard]] const Segment* segment_at(std::uintptr_t address, ElfW(Word) type) const;
  [[nodiscard]] std::span<const ElfW(Dyn)> dynamic_section() const;

  const dl_phdr_info& info_;
};

// The build id in a segment of ELF notes, in hexadecimal; empty if there is none.
std::string build_id_in(std::string_view notes, std::size_t alignment);

// These two hold the linker's lock, so no module is unloaded and no other visit runs meanwhile. `visit` must
// not load a library or wait for another thread. They leave the calling thread's dlerror alone. They return
// false if nothing was visited, as happens while another thread's fork takes long.
bool for_each_image(const std::function<void(const LoadedImage&)>& visit);
bool with_image_containing(const void* address, const std::function<void(const LoadedImage&)>& visit);

}  // namespace backstall::platform
