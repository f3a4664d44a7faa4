#include "platform/modules.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "platform/linux/descriptors.hpp"
#include "platform/linux/fork_gate.hpp"
#include "platform/linux/loaded_image.hpp"

namespace backstall::platform {
namespace {

Module describe(const LoadedImage& image) {
  Module module{std::string(image.path()), {}, image.bias(), UINTPTR_MAX, 0};
  for (const LoadedImage::Segment& segment : image.segments()) {
    const std::uintptr_t begin = image.bias() + segment.p_vaddr;
    if (segment.p_type == PT_NOTE && module.build_id.empty())
      module.build_id = build_id_in({at_address<const char>(begin), segment.p_memsz}, segment.p_align);
    if (segment.p_type != PT_LOAD) continue;
    module.begin = std::min(module.begin, begin);
    module.end = std::max<std::uintptr_t>(module.end, begin + segment.p_memsz);
  }
  return module;
}

}  // namespace

Module module_containing(std::uintptr_t address) {
  Module module;
  if (!with_image_containing(at_address<void>(address),
                             [&](const LoadedImage& image) { module = describe(image); }))
    return module;
  if (module.path.empty()) module.path = executable_path();
  // The program may change its directory, and the launcher's may differ.
  std::array<char, PATH_MAX> absolute{};
  if (!module.path.starts_with('/') && realpath(module.path.c_str(), absolute.data()) != nullptr) {
    module.path = absolute.data();
  }
  return module;
}

bool for_each_library(const std::function<void(std::string_view own_name, std::string_view path)>& visit) {
  return for_each_image([&](const LoadedImage& image) {
    for (const std::string_view name : image.dynamic_texts(DT_SONAME)) visit(name, image.path());
  });
}

std::vector<void*> find_exports(std::string_view library_prefix, std::span<const std::string_view> names) {
  std::vector<void*> addresses(names.size());
  for_each_image([&](const LoadedImage& image) {
    const std::string_view name = image.path().substr(image.path().rfind('/') + 1);
    if ((!name.empty() && !name.substr(name.starts_with("lib") ? 3 : 0).starts_with(library_prefix)) ||
        !image.is_relocated())
      return;
    const auto* texts = image.table<const char>(DT_STRTAB);
    for (const LoadedImage::Symbol& symbol : image.symbols()) {
      if (symbol.st_shndx == SHN_UNDEF) continue;
      const auto index = static_cast<std::size_t>(
          std::ranges::find(names, std::string_view(texts + symbol.st_name)) - names.begin());
      if (index < names.size() && addresses[index] == nullptr)
        addresses[index] = at_address<void>(image.bias() + symbol.st_value);
    }
  });
  return addresses;
}

ModuleChanges module_changes() {
  ModuleChanges changes;
  const NoFork no_fork;
  if (!no_fork) return changes;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* result) {
        *static_cast<ModuleChanges*>(result) = {info->dlpi_adds, info->dlpi_subs};
        return 1;
      },
      &changes);
  return changes;
}

std::filesystem::path executable_path() { return link_target("/proc/self/exe"); }

}  // namespace backstall::platform
