// The executable and the shared libraries that are loaded in this process.

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace backstall::platform {

struct Module {
  std::string path;
  std::string build_id;     // Hexadecimal; empty if the module has none.
  std::uintptr_t bias = 0;  // An address in memory, less the same address in the file's debug information.
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  [[nodiscard]] bool contains(std::uintptr_t address) const { return address >= begin && address < end; }
};

// Returns an empty Module if none contains the address.
Module module_containing(std::uintptr_t address);

// Visits each loaded library, with the name that its file declares and the path that it was loaded from.
// `visit` must not load a library or wait for another thread. False if the list cannot be read just now.
// A system whose libraries are hooked as they load does not implement it.
bool for_each_library(const std::function<void(std::string_view own_name, std::string_view path)>& visit);

// The addresses of these exported names in the executable, or else in a loaded library whose file's name
// begins with `library_prefix`, with or without "lib" before it. One that is missing is null. It leaves the
// loader's last error alone.
std::vector<void*> find_exports(std::string_view library_prefix, std::span<const std::string_view> names);

// Counters that grow whenever a module is loaded or unloaded. Both are 0 if they cannot be read just now.
struct ModuleChanges {
  std::uint64_t loads = 0;
  std::uint64_t unloads = 0;
};
ModuleChanges module_changes();

std::filesystem::path executable_path();

}  // namespace backstall::platform
