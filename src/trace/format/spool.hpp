// The layout of a spool: the folder that a recording is while its program runs.
//
// The folder has the manifest, the table of functions, and one file of blocks that all processes write to.
// That file begins with a SpoolHeader. The rest of it is extents, each of which belongs to one process.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "trace/format/records.hpp"

namespace backstall::trace {

inline constexpr const char* kSpoolInfix = ".parts-";
inline constexpr const char* kManifestFile = "manifest.json";
inline constexpr const char* kFunctionsFile = "functions.json";
inline constexpr const char* kBlocksFile = "process-all";

// Extents start at multiples of this, which no page size exceeds.
inline constexpr std::size_t kExtentUnit = std::size_t{64} << 10;

// The launcher writes it, and all of a run's processes map it and update it.
struct SpoolHeader {
  std::uint64_t max_bytes = 0;
  std::uint64_t bytes = kExtentUnit;    // Where the next extent starts.
  std::uint32_t missing_processes = 0;  // They could not write even their first block.
  StopCause missing_cause = StopCause::kNone;
  std::uint32_t processes = 0;
  std::uint32_t version = 0;  // kFormatVersion; format 1 left it 0.
};

// Blocks follow it back to back. The last one reaches to the end of the extent, until its thread has ended.
struct ExtentHeader {
  static constexpr std::uint32_t kMagic = 0x54584553;
  std::uint32_t magic;
  std::uint32_t size;  // With this header.
  std::uint32_t process;
  std::uint32_t reserved;
};

// How a process of the program finds the spool.
struct SpoolAddress {
  std::string folder;
  // The platform::File::shared_path() of the file of blocks, which the launcher holds open. It still leads to
  // the file after the program has removed or moved the folder.
  std::string held_file;
};

}  // namespace backstall::trace
