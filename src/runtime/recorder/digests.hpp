// Hashes that tell whether two transfers carried the same bytes. A transfer gets a cheap sample, and
// HashSchedule decides whether all its bytes are hashed too.

#pragma once

#include <string_view>

#include "base/host_region.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::runtime {

inline constexpr std::size_t kMinDigestBytes = 16 << 10;

// With kChecked the memory may have been unmapped, so it is read in a way that cannot fault.
enum class Access { kDirect, kChecked };

struct TransferOrigin {
  Id owner = 0;  // As in trace::Transfer.
  Id stack = 0;  // Of its call.
};

// Writes a Digest record if the transfer is an upload or a download, and has at least kMinDigestBytes.
void digest_transfer(ThreadLog& log, TransferOrigin origin, trace::Transfer::Direction direction,
                     const HostRegion& host, Access access);

std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed);

}  // namespace backstall::runtime
