// The outer layout of a .bst file: a header, then chunks that each hold one zstd frame.

#pragma once

#include <array>
#include <cstdint>

namespace backstall::trace {

// Limits on what a file may unpack to, so that a small file cannot take all of a reader's memory.
inline constexpr std::uint64_t kMaxUnpackedBytes = std::uint64_t{64} << 30;
inline constexpr std::uint64_t kMaxPackingRatio = 100;
inline constexpr std::uint64_t kBytesAtAnyRatio = 16 << 20;

struct FileHeader {
  static constexpr std::array<char, 8> kMagic{'\x89', 'B', 'S', 'T', '\r', '\n', '\x1a', '\n'};
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t reserved;
};

struct ChunkHeader {
  static constexpr std::uint32_t kMaxBytes = 64 << 20;
  enum Type : std::uint32_t { kManifest = 1, kBlocks = 2, kEnd = 3, kFunctions = 4 };
  Type type;
  std::uint32_t process;
  std::uint32_t packed_size;
  std::uint32_t size;
};

}  // namespace backstall::trace
