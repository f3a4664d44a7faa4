#include "runtime/recorder/digests.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <memory>
#include <mutex>

#include "platform/memory_checker.hpp"
#include "platform/pages.hpp"
#include "runtime/recorder/hash_schedule.hpp"

namespace backstall::runtime {
namespace {

using Hash = std::array<std::uint64_t, 2>;
using Run = std::span<const std::byte>;

struct Digests {
  std::mutex mutex;
  HashSchedule schedule;
};

// 0 if some of the memory was gone.
std::uint64_t sample_of(const HostRegion& region, Access access) {
  constexpr std::uint64_t kPlaces = 16;
  constexpr std::uint64_t kBytesEach = 64;
  std::array<std::byte, kPlaces * kBytesEach> sample{};
  std::byte* next = sample.data();
  std::vector<Run> runs;
  for (std::uint64_t place = 0; place < kPlaces; ++place) {
    region.for_each_run((region.bytes() - kBytesEach) * place / (kPlaces - 1), kBytesEach,
                        [&](const std::byte* run, std::size_t size) {
                          if (access == Access::kDirect) {
                            next = std::copy_n(run, size, next);
                          } else {
                            runs.emplace_back(run, size);
                          }
                        });
  }
  if (access == Access::kChecked && !platform::copy_if_mapped(sample, runs)) return 0;
  std::uint64_t hash = XXH3_64bits_withSeed(sample.data(), sample.size(), region.bytes());
  platform::mark_as_defined(hash);
  return hash;
}

// Zero if some of the memory was gone.
Hash full_hash_of(const HostRegion& region, Access access) {
  constexpr std::size_t kChunk = 256 << 10;
  // The state is large, and the program's thread may have a small stack.
  const auto state = std::make_unique<XXH3_state_t>();
  XXH3_128bits_reset_withSeed(state.get(), region.bytes());
  std::vector<std::byte> copy;
  bool readable = true;
  region.for_each_run(0, region.bytes(), [&](const std::byte* run, std::size_t size) {
    if (access == Access::kDirect) {
      XXH3_128bits_update(state.get(), run, size);
      return;
    }
    for (std::size_t done = 0; done < size && readable; done += kChunk) {
      copy.resize(std::min(kChunk, size - done));
      readable = platform::copy_if_mapped(copy, std::array{Run(run + done, copy.size())});
      XXH3_128bits_update(state.get(), copy.data(), copy.size());
    }
  });
  XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  platform::mark_as_defined(hash);
  return readable ? Hash{hash.low64, hash.high64} : Hash{};
}

}  // namespace

void digest_transfer(ThreadLog& log, TransferOrigin origin, trace::Transfer::Direction direction,
                     const HostRegion& host, Access access) {
  const bool is_upload = direction == trace::Transfer::kToDevice;
  if (host.bytes() < kMinDigestBytes || (!is_upload && direction != trace::Transfer::kToHost)) return;
  const Nanos began = log.now();
  if (access == Access::kChecked && !log.sampling.transfers.admit(is_upload, host.bytes(), began)) return;
  trace::Digest digest{{}, origin.owner, sample_of(host, access), {}};
  const Nanos sampled = log.now();
  if (access == Access::kChecked) log.sampling.transfers.note_sample(sampled - began);
  if (digest.sample == 0) return;

  const std::uint64_t site = (host.bytes() << 24 | origin.stack) * 2 + (is_upload ? 1 : 0);
  const HashSchedule::Transfer transfer{site, digest.sample, host.bytes()};
  auto& digests = per_process<Digests>();
  std::unique_lock lock(digests.mutex);
  const bool admitted = is_upload ? digests.schedule.admit_upload(transfer, sampled)
                                  : digests.schedule.admit_download(transfer, sampled);
  lock.unlock();
  if (admitted) {
    digest.full = full_hash_of(host, access);
    const Nanos cost = log.now() - sampled;
    const std::lock_guard relock(digests.mutex);
    digests.schedule.note_hash(host.bytes(), cost);
  }
  log.write(digest);
}

std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace backstall::runtime
