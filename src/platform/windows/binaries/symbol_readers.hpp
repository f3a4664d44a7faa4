// The two readers of debug information on Windows: Microsoft's compiler writes a PDB, and MinGW writes DWARF.

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "platform/binaries/symbols.hpp"
#include "platform/windows/pe_image.hpp"

namespace backstall::platform {

// Gives the locations of the instruction at an offset in a module, innermost first.
using SymbolReader = std::function<std::vector<SourceLocation>(std::uint32_t offset)>;

// Empty unless the module names a PDB, and that very build of it is on this machine. Only one may exist at a
// time. `image` is the file at `path`.
SymbolReader pdb_reader(const std::string& path, const PeImage& image, const std::string& debug_folder);

// Reads the DWARF and the symbol table in the file itself. `image` must outlive it.
SymbolReader dwarf_reader(const std::string& path, const PeImage& image);

}  // namespace backstall::platform
