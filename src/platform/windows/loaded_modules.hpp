// Visiting the modules that are loaded in this process, and telling one build of a module from another.

#pragma once

#include <windows.h>

#include <functional>
#include <span>
#include <string>

#include "platform/windows/pe_image.hpp"

namespace backstall::platform {

// The executable comes first, and no module is unloaded during its visit. False if the list cannot be read.
bool for_each_loaded_module(const std::function<void(HMODULE module)>& visit);

// Null means the executable.
std::wstring loaded_module_file(HMODULE module);

// "RSDS", the PDB's GUID, a count of its updates and its path. Empty if the module names no PDB.
std::span<const std::byte> pdb_record_of(const PeImage& image);

// The link time, size and checksum in the module's header, and its PDB's signature if it has one. No single
// one of them will do, as reproducible builds fix the first and Microsoft's linker leaves out the checksum.
std::string build_id_of(const PeImage& image);

}  // namespace backstall::platform
