// Hashes of a kernel's or a shader's source, by which equal and nearly equal builds are found.

#pragma once

#include <cstdint>
#include <string_view>

namespace backstall::runtime {

struct SourceHashes {
  std::uint64_t exact = 0;
  std::uint64_t skeleton = 0;  // Equal for texts that differ only in their numbers, such as 0.25f and -1e3.
};

// The hashes of `text`, following on from those of the texts before it.
SourceHashes hash_source(std::string_view text, SourceHashes before = {});

}  // namespace backstall::runtime
