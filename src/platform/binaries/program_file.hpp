// Reading the files of programs and shared libraries, without loading them.

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace backstall::platform {

enum class ProgramKind { kUsual, k32Bit, kStatic };

// A script, and a file that cannot be read, count as usual.
ProgramKind kind_of_program(const std::filesystem::path& program);

// The names of the libraries that a program links against. A script has none.
std::vector<std::string> libraries_linked_by(const std::filesystem::path& program);

// A library in one of the folders that a program's own file names.
struct BundledLibrary {
  std::filesystem::path path;
  bool precedes_shim_folders = false;  // The program would load it even if a shim has the same name.
};
std::optional<BundledLibrary> bundled_library(const std::filesystem::path& program, const std::string& name);

// The library that a program would load under `name` without Backstall; empty if there is none.
std::filesystem::path system_library(const std::string& name);

// The functions, objects and symbol versions that a 64-bit library exports, sorted.
std::vector<std::string> exports_of(const std::filesystem::path& library);

}  // namespace backstall::platform
