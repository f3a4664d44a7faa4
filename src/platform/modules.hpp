#pragma once

#include <cstdint>
#include <string>

namespace backstall::platform {

// The program or a shared library, as loaded into this process.
struct Module {
  std::string path;
  std::string build_id;  // Hexadecimal; empty if it has none.
  std::uintptr_t bias = 0;
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  [[nodiscard]] bool contains(std::uintptr_t address) const { return address >= begin && address < end; }
};

// From a segment of ELF notes, in hexadecimal; empty if it has none.
std::string build_id_in(std::string_view notes, std::size_t alignment);

// An empty one if there is none.
Module module_containing(std::uintptr_t address);

struct ModuleChanges {
  std::uint64_t loads = 0;
  std::uint64_t unloads = 0;
};
ModuleChanges module_changes();

std::string executable_path();

}  // namespace backstall::platform
