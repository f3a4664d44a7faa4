#pragma once

#include <string>
#include <vector>

namespace backstall::cli {

// The OpenCL loader that an executable brings along.
struct OwnLoader {
  enum class Place {
    kNone,
    kBehindSearchPath,   // In its RUNPATH, which LD_LIBRARY_PATH overrides.
    kAheadOfSearchPath,  // In its RPATH.
    kOwnName,            // Linked under a name of its own.
  };
  Place place = Place::kNone;
  std::string path;  // Of one in its RUNPATH or RPATH.
};

// None for a script.
OwnLoader own_loader_of(const std::string& path);

enum class ProgramKind { kUsual, k32Bit, kStatic };

// Usual also for a script, and for a file that cannot be read.
ProgramKind kind_of_program(const std::string& path);

// The functions and objects of a 64-bit library, sorted.
std::vector<std::string> exports_of(const std::string& path);

}  // namespace backstall::cli
