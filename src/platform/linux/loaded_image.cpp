#include "platform/linux/loaded_image.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <exception>

#include "platform/linux/fork_gate.hpp"

namespace backstall::platform {

const LoadedImage::Segment* LoadedImage::segment_at(std::uintptr_t address, ElfW(Word) type) const {
  const auto found = std::ranges::find_if(segments(), [&](const Segment& segment) {
    return segment.p_type == type && address - (bias() + segment.p_vaddr) < segment.p_memsz;
  });
  return found != segments().end() ? &*found : nullptr;
}

std::span<const ElfW(Dyn)> LoadedImage::dynamic_section() const {
  const auto segment = std::ranges::find(segments(), ElfW(Word){PT_DYNAMIC}, &Segment::p_type);
  if (segment == segments().end()) return {};
  const std::span all(at_address<const ElfW(Dyn)>(bias() + segment->p_vaddr),
                      segment->p_memsz / sizeof(ElfW(Dyn)));
  return {all.begin(), std::ranges::find(all, DT_NULL, &ElfW(Dyn)::d_tag)};
}

bool LoadedImage::is_relocated() const {
  // The linker enters a module into this index only after it has relocated it.
  dl_find_object found{};
  return dynamic_section().empty() ||
         _dl_find_object(const_cast<ElfW(Dyn)*>(dynamic_section().data()), &found) == 0;
}

std::uintptr_t LoadedImage::dynamic_value(ElfW(Sxword) tag) const {
  const std::span<const ElfW(Dyn)> entries = dynamic_section();
  const auto found = std::ranges::find(entries, tag, &ElfW(Dyn)::d_tag);
  return found != entries.end() ? found->d_un.d_val : 0;
}

std::vector<std::string_view> LoadedImage::dynamic_texts(ElfW(Sxword) tag) const {
  std::vector<std::string_view> texts;
  for (const ElfW(Dyn) & entry : dynamic_section()) {
    if (entry.d_tag == tag) texts.emplace_back(table<const char>(DT_STRTAB) + entry.d_un.d_val);
  }
  return texts;
}

// The dynamic section does not give the number of symbols, but either hash table does.
std::span<LoadedImage::Symbol> LoadedImage::symbols() const {
  auto* first = table<Symbol>(DT_SYMTAB);
  if (const auto* hash = table<const std::uint32_t>(DT_HASH)) return {first, hash[1]};
  const auto* header = table<const std::uint32_t>(DT_GNU_HASH);
  if (header == nullptr) return {};
  const std::uint32_t first_hashed = header[1];
  const std::span buckets(header + 4 + header[2] * (sizeof(ElfW(Addr)) / sizeof *header), header[0]);
  std::uint32_t last = buckets.empty() ? 0 : std::ranges::max(buckets);
  if (last < first_hashed) return {first, first_hashed};
  // The last bucket's chain ends with the last symbol, and the lowest bit marks a chain's end.
  for (const std::uint32_t* chains = buckets.data() + buckets.size(); (chains[last - first_hashed] & 1) == 0;)
    ++last;
  return {first, last + 1};
}

bool LoadedImage::with_write_access(std::span<const std::byte> bytes,
                                    const std::function<void()>& write) const {
  const auto page_size = static_cast<std::uintptr_t>(getpagesize());
  const auto start = reinterpret_cast<std::uintptr_t>(bytes.data());
  const Segment* segment = segment_at(start, PT_LOAD);
  if (segment == nullptr) return false;
  const int usual = PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  const std::uintptr_t first_page = start & ~(page_size - 1);
  // A writable segment starts with its RELRO part. The linker makes a page read-only if it ends in that part.
  std::size_t size = 0;
  while (first_page + size < start + bytes.size() &&
         ((segment->p_flags & PF_W) == 0 ||
          segment_at(first_page + size + page_size - 1, PT_GNU_RELRO) != nullptr)) {
    size += page_size;
  }
  if (size > 0 && mprotect(at_address<void>(first_page), size, usual | PROT_WRITE) != 0) return false;
  write();
  if (size > 0) mprotect(at_address<void>(first_page), size, usual);
  return true;
}

std::string build_id_in(std::string_view notes, std::size_t alignment) {
  const std::size_t mask = alignment == 8 ? 7 : 3;
  const auto aligned = [mask](std::size_t size) { return (size + mask) & ~mask; };
  for (std::size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= notes.size();) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes.data() + offset, sizeof note);
    const std::size_t content = offset + aligned(sizeof note + note.n_namesz);
    offset = content + aligned(note.n_descsz);
    if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 || offset > notes.size()) continue;
    std::string id;
    for (const unsigned char byte : notes.substr(content, note.n_descsz))
      id += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    return id;
  }
  return {};
}

bool for_each_image(const std::function<void(const LoadedImage&)>& visit) {
  struct Walk {
    const std::function<void(const LoadedImage&)>& visit;
    std::exception_ptr exception;
  } walk{visit};
  const NoFork no_fork;
  if (!no_fork) return false;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* state) {
        auto& own = *static_cast<Walk*>(state);
        try {
          own.visit(LoadedImage(*info));
          return 0;
        } catch (const std::exception&) {
          own.exception = std::current_exception();
          return 1;
        }
      },
      &walk);
  if (walk.exception) std::rethrow_exception(walk.exception);
  return true;
}

bool with_image_containing(const void* address, const std::function<void(const LoadedImage&)>& visit) {
  bool found = false;
  for_each_image([&](const LoadedImage& image) {
    if (found || !image.contains(reinterpret_cast<std::uintptr_t>(address))) return;
    found = true;
    visit(image);
  });
  return found;
}

}  // namespace backstall::platform
