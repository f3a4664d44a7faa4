#include "trace/writer/process_file.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "platform/pages.hpp"
#include "platform/private_descriptors.hpp"
#include "platform/thread.hpp"
#include "trace/writer/writer.hpp"

namespace backstall::trace {
namespace {

platform::FileDescriptor open_blocks_file(const SpoolAddress& spool) {
  platform::FileDescriptor file = platform::open_to_update(spool.folder + "/" + kBlocksFile);
  if (file || errno != ENOENT) return file;
  // The launcher may have ended, and its process number may be another program's by now.
  const std::string folder_name = spool.folder.substr(spool.folder.rfind('/') + 1);
  if (platform::link_target(spool.held_file).find("/" + folder_name + "/") != std::string::npos)
    return platform::open_to_update(spool.held_file);
  errno = ENOENT;
  return file;
}

}  // namespace

BlockHeader* Extent::start_block(std::uint32_t thread, Nanos time) {
  auto* header = reinterpret_cast<BlockHeader*>(next);
  *header = {0, static_cast<std::uint32_t>(room()), thread, 0, time};
  __atomic_store_n(&header->magic, BlockHeader::kMagic, __ATOMIC_RELEASE);
  next += sizeof(BlockHeader);
  return header;
}

ProcessFile::ProcessFile(SpoolAddress spool, bool through_layer)
    : spool_(std::move(spool)), through_layer_(through_layer) {
  start();
}

int ProcessFile::with_file(const std::function<int(const platform::FileDescriptor&)>& work) const {
  int cause = 0;
  platform::with_private_descriptors([&] {
    // A process has one spool, and a helper's descriptors end with its thread.
    static constinit thread_local int held = -1;
    platform::FileDescriptor file = held >= 0 ? platform::FileDescriptor(held) : open_blocks_file(spool_);
    cause = file ? work(file) : errno;
    if (platform::has_private_descriptors()) held = file.release();
  });
  return cause;
}

void ProcessFile::hold_open() {
  with_file([](const platform::FileDescriptor&) { return 0; });
}

int ProcessFile::map_extent(const platform::FileDescriptor& file, std::size_t size, Extent& extent) {
  const std::uint64_t end = std::atomic_ref(tally_->bytes) += size;
  if (end > std::atomic_ref(tally_->most_bytes)) return kReachedMaxSize;
  // The program needs the disk too, and so does the packed file: as much stays free as we take.
  if (end + size > platform::free_space(file)) return ENOSPC;
  extent.mapping = platform::Mapping::extend_file(file, end - size, size);
  if (!extent.mapping) return errno;
  auto* header = reinterpret_cast<ExtentHeader*>(extent.mapping.bytes().data());
  *header = {0, static_cast<std::uint32_t>(size), number_, 0};
  __atomic_store_n(&header->magic, ExtentHeader::kMagic, __ATOMIC_RELEASE);
  extent.next = extent.mapping.bytes().data() + sizeof(ExtentHeader);
  return 0;
}

bool ProcessFile::start() {
  const std::string arguments = platform::command_line().substr(0, kExtentUnit / 2);
  Extent extent;
  const int cause = with_file([&](const platform::FileDescriptor& file) {
    tally_mapping_ = platform::Mapping::share_file(file, sizeof(Tally));
    if (!tally_mapping_) return errno;
    tally_ = reinterpret_cast<Tally*>(tally_mapping_.bytes().data());
    number_ = std::atomic_ref(tally_->processes)++;
    return map_extent(file, kExtentUnit, extent);
  });
  if (cause != 0) {
    fail(cause);
    return false;
  }
  const std::lock_guard lock(mutex_);
  first_extent_ = std::move(extent);
  first_block_ = first_extent_.start_block(0, 0);
  put_record(first_extent_.next,
             Process{{}, platform::current_process(), platform::parent_process(), through_layer_ ? 1U : 0U},
             0, std::as_bytes(std::span(arguments)));
  return true;
}

void ProcessFile::fail(int cause) {
  if (cause != EMFILE && cause != ENFILE) return stop(cause);
  State open = State::kOpen;
  state_.compare_exchange_strong(open, State::kPaused);
  if (tally_ != nullptr && !gap_noted_.exchange(true)) note_trouble(Trouble::kGap, {});
}

bool ProcessFile::resume() noexcept try {
  const platform::SavedErrno saved;
  // The largest time marks an attempt that is under way, which keeps other threads out.
  Nanos due = next_attempt_;
  if (platform::monotonic_time() < due ||
      !next_attempt_.compare_exchange_strong(due, std::numeric_limits<Nanos>::max()))
    return false;
  const bool resumed =
      tally_ == nullptr ? start() : with_file([](const platform::FileDescriptor&) { return 0; }) == 0;
  if (resumed && !gap_noted_.exchange(true)) note_trouble(Trouble::kGap, {});
  State paused = State::kPaused;
  if (resumed) state_.compare_exchange_strong(paused, State::kOpen);
  next_attempt_ = platform::monotonic_time() + kMillisecond;
  return state_ == State::kOpen;
} catch (const std::bad_alloc&) {
  stop(ENOMEM);
  return false;
}

// Each extent costs a switch to the descriptor helper and back, so large ones are cheaper. But their unused
// ends must stay a small part of the size limit.
std::size_t ProcessFile::largest_extent() const {
  constexpr std::uint64_t kAmpleLimit = std::uint64_t{1} << 30;
  const bool has_ample_room = state_ == State::kOpen && std::atomic_ref(tally_->most_bytes) >= kAmpleLimit;
  return (has_ample_room ? 16 : 4) * kExtentUnit;
}

Extent ProcessFile::new_extent(std::size_t size) {
  Extent extent;
  if (state_ != State::kOpen) return extent;
  const int cause =
      with_file([&](const platform::FileDescriptor& file) { return map_extent(file, size, extent); });
  if (cause != 0) fail(cause);
  // One call is cheaper than a fault for every page.
  if (cause == 0) platform::prefault(extent.mapping.bytes());
  return extent;
}

void ProcessFile::keep_spare(Extent extent) {
  const std::lock_guard lock(mutex_);
  spares_.push_back(std::move(extent));
}

Extent ProcessFile::take_spare() {
  const std::lock_guard lock(mutex_);
  if (spares_.empty()) return {};
  Extent extent = std::move(spares_.back());
  spares_.pop_back();
  return extent;
}

void ProcessFile::note_trouble(Trouble::Type type, std::string_view text) noexcept {
  constexpr std::size_t kMaxTextBytes = 1024;
  text = text.substr(0, kMaxTextBytes);
  const std::lock_guard lock(mutex_);
  if (first_block_ == nullptr) return;
  const std::size_t latest_size = reinterpret_cast<const Header*>(first_extent_.next)->size;
  if (first_extent_.room() < latest_size + record_size<Trouble>(text.size())) return;
  first_extent_.next += latest_size;
  put_record(first_extent_.next, Trouble{{}, type}, 0, std::as_bytes(std::span(text)));
}

void ProcessFile::stop(int cause) noexcept {
  if (state_ == State::kStopped || state_.exchange(State::kStopped) == State::kStopped) return;
  const std::lock_guard lock(mutex_);
  if (first_block_ != nullptr) {
    first_block_->stop_cause = static_cast<std::uint32_t>(cause);
  } else if (tally_ != nullptr) {
    ++std::atomic_ref(tally_->missing_processes);
    std::atomic_ref(tally_->missing_cause) = cause;
  }
}

}  // namespace backstall::trace
