#pragma once

#include <string_view>

#include "base/host_region.hpp"
#include "runtime/recorder/thread_log.hpp"

// Hashes that tell whether two transfers carried the same bytes. Every transfer gets a cheap sample;
// all its bytes are hashed only if the sample was seen before, and while a time budget lasts.
namespace backstall::runtime {

inline constexpr std::size_t kSmallestDigest = 16 << 10;

enum class Access { kDirect, kChecked };

// Only uploads and downloads get one.
void digest_transfer(ThreadLog& log, Id owner, trace::Transfer::Direction direction, const HostRegion& host,
                     Access access);

std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed);

}  // namespace backstall::runtime
