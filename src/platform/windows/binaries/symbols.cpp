// Checks that a module is still the build that was recorded, and picks the reader for its debug information.

#include "platform/binaries/symbols.hpp"

#include <windows.h>

#include <utility>

#include "platform/windows/binaries/module_view.hpp"
#include "platform/windows/binaries/symbol_readers.hpp"
#include "platform/windows/loaded_modules.hpp"

namespace backstall::platform {

std::map<std::uint32_t, std::vector<SourceLocation>> locate_calls(const std::string& path,
                                                                  const std::string& build_id,
                                                                  const std::set<std::uint32_t>& offsets,
                                                                  const std::string& debug_folder) {
  const ImageView view = view_of_module(path);
  const PeImage image(view.get());
  if (!view || build_id_of(image) != build_id) return {};
  SymbolReader reader = pdb_reader(path, image, debug_folder);
  if (!reader) reader = dwarf_reader(path, image);
  std::map<std::uint32_t, std::vector<SourceLocation>> calls;
  for (const std::uint32_t offset : offsets) {
    // A return address is that of the instruction after the call.
    std::vector<SourceLocation> locations = reader(offset - 1);
    std::erase_if(locations, [](const SourceLocation& at) { return at.function.empty() && at.line <= 0; });
    if (!locations.empty()) calls[offset] = std::move(locations);
  }
  return calls;
}

}  // namespace backstall::platform
