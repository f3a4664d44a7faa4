#include "trace/writer/writer.hpp"

#include <algorithm>

#include "platform/caller_state.hpp"

namespace backstall::trace {
namespace {

constexpr std::size_t kSmallestSpare = 256;

}  // namespace

std::string text_tail(std::initializer_list<std::string_view> texts) {
  constexpr std::size_t kRoom = kMaxRecordBytes - 256;
  std::string tail;
  for (const std::string_view text : texts) {
    tail += text.substr(0, std::min(text.find('\0'), kRoom / texts.size()));
    tail += '\0';
  }
  return tail;
}

void Writer::close_block() {
  if (block_ == nullptr) return;
  const auto used = static_cast<std::uint32_t>(extent_.next - reinterpret_cast<std::byte*>(block_));
  __atomic_store_n(&std::exchange(block_, nullptr)->size, used, __ATOMIC_RELEASE);
  untimed_ = {};
  latest_repeat_ = nullptr;
}

void Writer::finish() {
  close_block();
  unmap_full_extents();
  if (extent_.room() >= kSmallestSpare) file_.keep_spare(std::exchange(extent_, {}));
  extent_.seal(clock_.now());
}

// The call that the record belongs to may be in the extent before.
void Writer::note_lasting_record() {
  extent_.header().has_lasting_records = 1;
  for (const Extent& full : full_extents_) full.header().has_lasting_records = 1;
}

bool Writer::open_block(std::size_t needed, Nanos time) noexcept {
  if (lost_a_record_) return false;
  const platform::SavedErrorState saved;
  const platform::NoCancellation no_cancellation;
  close_block();
  needed += sizeof(BlockHeader);
  try {
    // Only a thread's first block may go into a spare, as its blocks must lie in the file in order.
    if (std::exchange(is_new_, false)) extent_ = file_.take_spare();
    if (extent_.room() < needed) {
      // Extents start small, for programs with many quiet threads, and double from there.
      std::size_t size = std::clamp(extent_.mapping.bytes().size() * 2, kExtentUnit, file_.largest_extent());
      if (size < needed + sizeof(ExtentHeader)) size *= 2;
      const std::uint64_t sequence = extent_.sequence;
      if (extent_.mapping) full_extents_.push_back(std::exchange(extent_, {}));
      extent_ = file_.new_extent(size, sequence);
    }
  } catch (const std::bad_alloc&) {
    file_.stop(StopCause::kOutOfMemory);
  }
  lost_a_record_ = extent_.room() < needed;
  if (lost_a_record_) return false;
  block_ = extent_.start_block(thread_, time);
  last_quick_start_ = time;
  return true;
}

void Writer::unmap_full_extents() noexcept {
  for (Extent& extent : full_extents_) extent.seal(clock_.now());
  full_extents_.clear();
}

}  // namespace backstall::trace
