#include "platform/linux/dynamic_linker.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "platform/file.hpp"
#include "platform/library.hpp"
#include "platform/linux/loaded_image.hpp"
#include "platform/stack.hpp"

namespace backstall::platform {
namespace {

// RPATH, LD_LIBRARY_PATH, RUNPATH and the system's folders. The linker's cache is not among them.
std::vector<std::string> search_folders(const std::string& requester) {
  const Library module = Library::already_loaded(requester);
  Dl_serinfo size{};
  if (!module || dlinfo(module.native_handle(), RTLD_DI_SERINFOSIZE, &size) != 0) return {};
  std::vector<Dl_serinfo> storage(size.dls_size / sizeof(Dl_serinfo) + 1, size);
  if (dlinfo(module.native_handle(), RTLD_DI_SERINFO, storage.data()) != 0) return {};
  std::vector<std::string> folders;
  const Dl_serpath* entries = storage.front().dls_serpath;
  for (const Dl_serpath& entry : std::span(entries, size.dls_cnt)) folders.emplace_back(entry.dls_name);
  return folders;
}

// The system's folders end the list. They come in pairs, such as /lib and /usr/lib.
std::size_t first_system_folder(const std::vector<std::string>& folders) {
  std::size_t first = folders.size();
  const auto pairs_up = [&](std::size_t i) {
    return folders[i].starts_with("/lib") && folders[i + 1] == "/usr" + folders[i];
  };
  for (int pairs = 0; pairs < 2 && first >= 2 && pairs_up(first - 2); ++pairs) first -= 2;
  return first;
}

}  // namespace

std::vector<std::string> paths_in_linker_cache(std::string_view cache, const std::string& name) {
  constexpr std::string_view kMagic = "glibc-ld.so.cache1.1";
  constexpr std::size_t kHeaderSize = 48;
  constexpr std::size_t kEntrySize = 24;
  const std::size_t start = cache.find(kMagic);
  if (start == std::string_view::npos || cache.size() - start < kHeaderSize) return {};
  cache.remove_prefix(start);

  const auto number_at = [&](std::size_t offset) {
    std::uint32_t number = 0;
    std::memcpy(&number, cache.data() + offset, sizeof number);
    return number;
  };
  const auto text_at = [&](std::size_t offset) {
    return offset < cache.size() ? cache.substr(offset, cache.find('\0', offset) - offset) : "";
  };
  std::vector<std::string> paths;
  const std::size_t count =
      std::min<std::size_t>(number_at(kMagic.size()), (cache.size() - kHeaderSize) / kEntrySize);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t entry = kHeaderSize + i * kEntrySize;
    if (text_at(number_at(entry + 4)) == name) paths.emplace_back(text_at(number_at(entry + 8)));
  }
  return paths;
}

std::vector<std::string> library_candidates(const std::string& name, const std::string& requester) {
  std::vector<std::string> paths = search_folders(requester);
  const auto system_folders = static_cast<std::ptrdiff_t>(first_system_folder(paths));
  for (std::string& path : paths) path += "/" + name;
  const Mapping cache = Mapping::read_file("/etc/ld.so.cache");
  const std::vector<std::string> cached = paths_in_linker_cache(
      {reinterpret_cast<const char*>(cache.bytes().data()), cache.bytes().size()}, name);
  paths.insert(paths.begin() + system_folders, cached.begin(), cached.end());
  std::erase_if(paths, [](const std::string& path) { return access(path.c_str(), R_OK) != 0; });
  return paths;
}

std::vector<std::string> libraries_needed_by(const std::string& requester) {
  std::vector<std::string> needed;
  for_each_image([&](const LoadedImage& image) {
    if (image.path() != requester) return;
    for (const std::string_view name : image.dynamic_texts(DT_NEEDED)) needed.emplace_back(name);
  });
  return needed;
}

std::optional<std::string> module_that_needs(const std::string& name) {
  std::optional<std::string> path;
  for_each_image([&](const LoadedImage& image) {
    if (!path && std::ranges::count(image.dynamic_texts(DT_NEEDED), name) > 0) path = image.path();
  });
  return path;
}

std::string module_in_dlopen() {
  const auto is_part_of_dlopen = [](const void* address) {
    Dl_info info{};
    return dladdr(address, &info) != 0 &&
           (reinterpret_cast<std::uintptr_t>(info.dli_fbase) == getauxval(AT_BASE) ||
            std::string_view(info.dli_fname).ends_with("/libc.so.6"));
  };
  bool in_dlopen = false;
  const StackWalk walk = StackWalk::from(__builtin_frame_address(0));
  for (const std::uintptr_t address : walk.addresses()) {
    const bool was_in_dlopen = std::exchange(in_dlopen, is_part_of_dlopen(at_address<void>(address)));
    if (was_in_dlopen && !in_dlopen) return library_containing(at_address<void>(address));
  }
  return {};
}

std::size_t symbol_size(const void* address) {
  Dl_info info{};
  void* entry = nullptr;
  if (dladdr1(address, &info, &entry, RTLD_DL_SYMENT) == 0 || entry == nullptr) return 0;
  return static_cast<const ElfW(Sym)*>(entry)->st_size;
}

}  // namespace backstall::platform
