#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>

// While a program runs, its recording is a folder with a manifest and one file that all processes write to.
// That file begins with the tally. The rest is extents, each of one process.
namespace backstall::trace {

inline constexpr const char* kSpoolInfix = ".parts-";
inline constexpr const char* kManifestFile = "manifest.json";
inline constexpr const char* kBlocksFile = "process-all";

// Extents start at multiples of this, which no page size exceeds.
inline constexpr std::size_t kExtentUnit = std::size_t{64} << 10;

// Stop causes of our own, beside what the system says of a file.
inline constexpr int kTimeIsUp = ETIME;
inline constexpr int kReachedMaxSize = EOVERFLOW;
inline constexpr int kInternalError = ENOTRECOVERABLE;

// The launcher writes it, and all of a run's processes map it.
struct Tally {
  std::uint64_t most_bytes = 0;
  std::uint64_t bytes = kExtentUnit;    // Where the next extent starts.
  std::uint32_t missing_processes = 0;  // They could not write even their first block.
  std::int32_t missing_cause = 0;
  std::uint32_t processes = 0;
  std::uint32_t reserved = 0;
};

// Blocks follow it back to back. The last one reaches to the end of the extent, until its thread has ended.
struct ExtentHeader {
  static constexpr std::uint32_t kMagic = 0x54584553;
  std::uint32_t magic;
  std::uint32_t size;  // With this header.
  std::uint32_t process;
  std::uint32_t reserved;
};

struct SpoolAddress {
  std::string folder;
  // The launcher's descriptor of the file, as a path under /proc. It still leads there after the program has
  // removed or moved the folder.
  std::string held_file;
};

}  // namespace backstall::trace
