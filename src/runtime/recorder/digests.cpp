#include "runtime/recorder/digests.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <memory>
#include <optional>

#include "platform/memory_checker.hpp"
#include "platform/pages.hpp"

namespace backstall::runtime {
namespace {

using Hash = std::array<std::uint64_t, 2>;

// A set of fixed size, in which a new value may evict an old one. That can hide a repeated transfer, but
// cannot invent one.
class RecentValues {
 public:
  void add(std::uint64_t value) { slot(value).store(value, std::memory_order_relaxed); }
  bool contains(std::uint64_t value) { return slot(value).load(std::memory_order_relaxed) == value; }

 private:
  std::atomic<std::uint64_t>& slot(std::uint64_t value) {
    return values_[(value * 0x9e3779b97f4a7c15ULL) >> 52];
  }
  std::array<std::atomic<std::uint64_t>, 4096> values_{};
};

struct Digests {
  RecentValues uploaded;
  RecentValues downloaded;
  RecentValues round_trip_sizes;
  RecentValues hashed;
  std::atomic<Nanos> time_spent{0};
  std::atomic<Nanos> repeats_found{0};
};

class Hasher {
 public:
  Hasher(const HostRegion& region, Access access) : region_(region), access_(access) {
    XXH3_INITSTATE(&state_);
    XXH3_128bits_reset_withSeed(&state_, region.bytes());
  }

  void add(std::uint64_t offset, std::uint64_t count) {
    region_.for_each_run(offset, count, [this](const std::byte* run, std::size_t size) {
      if (access_ == Access::kDirect) {
        XXH3_128bits_update(&state_, run, size);
        return;
      }
      constexpr std::size_t kChunk = 256 << 10;
      for (std::size_t done = 0; done < size && readable_; done += kChunk) {
        copy_.resize(std::min(kChunk, size - done));
        readable_ = platform::copy_if_mapped(copy_, run + done);
        XXH3_128bits_update(&state_, copy_.data(), copy_.size());
      }
    });
  }

  // Zero if some of the memory was gone.
  Hash result() {
    XXH128_hash_t hash = XXH3_128bits_digest(&state_);
    platform::mark_as_defined(hash);
    return readable_ ? Hash{hash.low64, hash.high64} : Hash{};
  }

 private:
  XXH3_state_t state_;
  const HostRegion& region_;
  std::vector<std::byte> copy_;
  Access access_;
  bool readable_ = true;
};

std::uint64_t sample_of(const HostRegion& region, Access access) {
  constexpr std::uint64_t kPlaces = 16;
  constexpr std::uint64_t kBytesEach = 64;
  // The state is large, and the program's thread may have a small stack.
  const auto hasher = std::make_unique<Hasher>(region, access);
  for (std::uint64_t place = 0; place < kPlaces; ++place) {
    hasher->add((region.bytes() - kBytesEach) / (kPlaces - 1) * place, kBytesEach);
  }
  return hasher->result()[0];
}

Hash full_hash_within_budget(ThreadLog& log, const HostRegion& region, Access access) {
  auto& digests = per_process<Digests>();
  const Nanos start = log.now();
  // Hashing may take 2% of the run and 100 ms, and up to 2 s more if it finds repeated transfers.
  const Nanos budget =
      100 * kMillisecond + start / 50 + std::min(digests.repeats_found * 100 * kMillisecond, 2 * kSecond);
  if (digests.time_spent > budget) return {};
  const auto hasher = std::make_unique<Hasher>(region, access);
  hasher->add(0, region.bytes());
  const Hash hash = hasher->result();
  if (digests.hashed.contains(hash[0])) ++digests.repeats_found;
  digests.hashed.add(hash[0]);
  digests.time_spent += log.now() - start;
  return hash;
}

void digest_upload(ThreadLog& log, Id owner, const HostRegion& source, Access access) {
  auto& digests = per_process<Digests>();
  trace::Digest digest{{}, owner, sample_of(source, access), {}};
  if (digest.sample == 0) return;
  const bool is_round_trip = digests.downloaded.contains(digest.sample);
  if (is_round_trip) digests.round_trip_sizes.add(source.bytes());
  if (is_round_trip || digests.uploaded.contains(digest.sample)) {
    digest.full = full_hash_within_budget(log, source, access);
  }
  digests.uploaded.add(digest.sample);
  log.write(digest);
}

void digest_download(ThreadLog& log, Id owner, const HostRegion& destination, Access access) {
  auto& digests = per_process<Digests>();
  trace::Digest digest{{}, owner, sample_of(destination, access), {}};
  if (digest.sample == 0) return;
  if (digests.round_trip_sizes.contains(destination.bytes())) {
    digest.full = full_hash_within_budget(log, destination, access);
  }
  digests.downloaded.add(digest.sample);
  log.write(digest);
}

}  // namespace

void digest_transfer(ThreadLog& log, Id owner, trace::Transfer::Direction direction, const HostRegion& host,
                     Access access) {
  if (host.bytes() < kMinDigestBytes) return;
  if (direction == trace::Transfer::kToDevice) digest_upload(log, owner, host, access);
  if (direction == trace::Transfer::kToHost) digest_download(log, owner, host, access);
}

std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace backstall::runtime
