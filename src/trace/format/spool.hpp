// The layout of a spool: the folder that a recording is while its program runs.
//
// The folder has the manifest, the table of functions, and one file of blocks that all processes write to.
// That file begins with a SpoolHeader. The rest of it is extents, each of which belongs to one process.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "trace/format/records.hpp"

namespace backstall::trace {

inline constexpr const char* kSpoolInfix = ".parts-";
inline constexpr const char* kManifestFile = "manifest.json";
inline constexpr const char* kFunctionsFile = "functions.json";
inline constexpr const char* kBlocksFile = "process-all";
inline constexpr const char* kHistoryFile = "history";  // See spool_history.hpp.
// Any process may append sentences for the manifest's notes to it, one on each line.
inline constexpr const char* kNotesFile = "notes.txt";

// Extents start at multiples of this, which no page size exceeds.
inline constexpr std::size_t kExtentUnit = std::size_t{64} << 10;
// While extents are recycled they all have this size, which holds the largest record.
inline constexpr std::size_t kRecycledExtentBytes = 2 * kExtentUnit;

// The launcher and each process lock one byte of the file for as long as they live. Unlike a process number,
// a lock means the same inside a sandbox and outside it.
inline constexpr std::uint64_t kLaunchersByte = 0;
constexpr std::uint64_t byte_of_process(std::uint32_t process) { return std::uint64_t{process} + 1; }

// The launcher writes it, and all of a run's processes map it and update it.
struct SpoolHeader {
  std::uint64_t max_bytes = 0;
  std::uint64_t bytes = kExtentUnit;    // Where the next extent starts.
  std::uint32_t missing_processes = 0;  // They could not write even their first block.
  StopCause missing_cause = StopCause::kNone;
  std::uint32_t processes = 0;
  std::uint32_t version = 0;  // kFormatVersion; format 1 left it 0.
  std::uint64_t extents = 0;  // The latest sequence number.
  // The run's clock, by which a reader on the same host can tell the present time.
  std::int64_t clock_origin = 0;
  std::int64_t clock_rate = 0;

  // While this is not 0, the launcher empties old extents and offers them again. It alone adds to the
  // circular list of their offsets, which count in kExtentUnit, and any process takes from it.
  std::uint64_t recycles = 0;
  std::uint64_t offered = 0;
  std::uint64_t taken = 0;
  std::array<std::uint32_t, 1000> free_extents{};
};

// Blocks follow it back to back. The last one reaches to the end of the extent, until its thread has ended.
struct ExtentHeader {
  static constexpr std::uint32_t kMagic = 0x32584553;
  // In format 1 the header has this magic, and ends before `sequence`.
  static constexpr std::uint32_t kShortMagic = 0x54584553;
  static constexpr std::uint32_t kShortSize = 16;

  std::uint32_t magic;
  std::uint32_t size;  // With this header.
  std::uint32_t process;
  // 0 if no record in it matters beyond its own time, so that a reader of a later time may skip it.
  std::uint32_t has_lasting_records;
  std::uint64_t sequence;  // From 1. A thread's extents are in this order.
  Nanos sealed_at;         // When it was written to for the last time; 0 while it is open.
};

// How a process of the program finds the spool.
struct SpoolAddress {
  std::string folder;
  // The platform::File::shared_path() of the file of blocks, which the launcher holds open. It still leads to
  // the file after the program has removed or moved the folder.
  std::string held_file;
};

}  // namespace backstall::trace
