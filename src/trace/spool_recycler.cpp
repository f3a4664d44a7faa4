#include "trace/spool_recycler.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "platform/output_file.hpp"
#include "trace/format/container.hpp"

namespace backstall::trace {

SpoolRecycler::SpoolRecycler(std::string folder, const platform::File& file, SpoolHeader& header,
                             Retention retention)
    : folder_(std::move(folder)),
      file_(file),
      header_(header),
      retention_(retention),
      max_bytes_(header.max_bytes) {
  header_.recycles = 1;
  // This is reached only if the launcher is kept from running.
  header_.max_bytes = std::max({max_bytes_, 2 * retention.bytes, std::uint64_t{1} << 30});
}

std::uint64_t SpoolRecycler::bytes_in_use() const {
  const std::uint64_t free = free_.size() + header_.offered - std::atomic_ref(header_.taken);
  return std::atomic_ref(header_.bytes) - free * kRecycledExtentBytes;
}

bool SpoolRecycler::recycle(Nanos now) {
  const bool begins = now >= retention_.from && !std::exchange(has_begun_, true);
  const std::uint64_t extents = std::atomic_ref(header_.extents);
  if (std::exchange(extents_seen_, extents) == extents && !begins) return true;
  // The headroom takes what the program writes between two of these calls. Half as much again is freed, so
  // that the history is not saved each time.
  const std::uint64_t headroom =
      std::clamp<std::uint64_t>(8 << 20, retention_.bytes / 8, retention_.bytes / 3);
  const std::uint64_t wanted = retention_.bytes - headroom;
  const std::uint64_t used = bytes_in_use();
  const std::uint64_t excess = retention_.bytes > 0 && used > wanted ? used - wanted + headroom / 2 : 0;
  if (excess > 0 || begins || (!has_begun_ && used > (4 << 20))) absorb_oldest(now, excess);
  offer_free_extents();
  if (!has_begun_ || retention_.bytes > 0) return true;
  std::atomic_ref(header_.max_bytes) =
      std::min(std::atomic_ref(header_.bytes) + max_bytes_, kMaxUnpackedBytes - ChunkHeader::kMaxBytes);
  std::atomic_ref(header_.recycles) = 0;
  return false;
}

void SpoolRecycler::absorb_oldest(Nanos now, std::uint64_t excess) {
  const ByteSource source = ByteSource::of_file(file_);
  const auto is_absorbed = [this](std::uint64_t sequence) { return history_.absorbed().contains(sequence); };
  index_.refresh(source, is_absorbed);
  index_.seal_ended_processes(file_, now);
  const std::vector<SpooledExtent> extents = index_.oldest_first(std::not_fn(is_absorbed));
  // Many quiet threads can fill the room with their open extents, and must not leave the busy ones nothing.
  std::uint64_t sealed = kRecycledExtentBytes *
                         static_cast<std::uint64_t>(std::ranges::count_if(
                             extents, [](const SpooledExtent& each) { return each.header.sealed_at != 0; }));
  std::vector<std::uint64_t> offsets;
  for (const SpooledExtent& extent : extents) {
    const bool is_too_early = extent.header.sealed_at <= retention_.from;
    const bool lacks_room = offsets.size() * kRecycledExtentBytes < excess && sealed > retention_.bytes / 4;
    if (extent.header.sealed_at == 0 || (!is_too_early && !lacks_room)) break;
    if (history_.absorb(source, extent)) offsets.push_back(extent.offset);
    sealed -= kRecycledExtentBytes;
  }
  if (offsets.empty()) return;
  history_.forget_ended_processes(index_);
  save_history();
  const std::string zeros(kRecycledExtentBytes, '\0');
  for (const std::uint64_t offset : offsets) {
    if (file_.write_at(offset, zeros)) free_.push_back(offset);
  }
}

void SpoolRecycler::save_history() const {
  try {
    platform::OutputFile file(folder_ + "/" + kHistoryFile, platform::OutputFile::Readers::kOwner);
    file.write(history_.saved().text());
    file.commit();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The program may have removed the folder. The launcher packs the history that it has in memory.
  }
}

void SpoolRecycler::offer_free_extents() {
  for (; !free_.empty() && header_.offered - std::atomic_ref(header_.taken) < header_.free_extents.size();
       free_.pop_front()) {
    std::atomic_ref(header_.free_extents.at(header_.offered % header_.free_extents.size())) =
        static_cast<std::uint32_t>(free_.front() / kExtentUnit);
    ++std::atomic_ref(header_.offered);
  }
}

}  // namespace backstall::trace
