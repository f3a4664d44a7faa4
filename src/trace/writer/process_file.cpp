#include "trace/writer/process_file.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

#include "platform/caller_state.hpp"
#include "platform/clock.hpp"
#include "platform/file_helper.hpp"
#include "platform/pages.hpp"
#include "platform/process.hpp"
#include "platform/thread.hpp"
#include "trace/writer/writer.hpp"

namespace backstall::trace {
namespace {

// This error stands for the run's own size limit. No file operation that is used here gives it.
constexpr std::errc kSizeLimitError = std::errc::value_too_large;

constexpr std::size_t kLargeExtent = 16 * kExtentUnit;

// A forked child keeps it.
SpoolHeader* early_header = nullptr;

platform::File open_blocks_file(const SpoolAddress& spool, std::error_code& error) {
  const std::filesystem::path folder = spool.folder;
  platform::File file = platform::File::open_to_update(folder / kBlocksFile, error);
  // Some systems deny access to a deleted file for as long as it is open.
  if (error != std::errc::no_such_file_or_directory && error != std::errc::permission_denied) return file;
  const std::error_code first_error = error;
  file = platform::File::open_shared(spool.held_file, folder.filename().string(), error);
  if (error && first_error == std::errc::permission_denied) error = first_error;
  return file;
}

StopCause stop_cause_of(std::error_code error) {
  constexpr std::array<std::pair<std::errc, StopCause>, 8> kCauses{{
      {kSizeLimitError, StopCause::kSizeLimit},
      {std::errc::not_enough_memory, StopCause::kOutOfMemory},
      {std::errc::no_space_on_device, StopCause::kDiskFull},
      {std::errc::file_too_large, StopCause::kFileTooLarge},
      {std::errc::no_such_file_or_directory, StopCause::kFileRemoved},
      {std::errc::permission_denied, StopCause::kNoPermission},
      {std::errc::read_only_file_system, StopCause::kReadOnlyDisk},
      {std::errc::io_error, StopCause::kInputOutputError},
  }};
  for (const auto& [condition, cause] : kCauses) {
    if (error == condition) return cause;
  }
  // The standard library has no name for an exceeded quota, which is the one remaining lack of space.
  return platform::is_out_of_space(error) ? StopCause::kQuotaExceeded : StopCause::kOther;
}

std::error_code do_nothing(const platform::File& /*file*/) { return {}; }

}  // namespace

BlockHeader* Extent::start_block(std::uint32_t thread, Nanos time) {
  auto* header = reinterpret_cast<BlockHeader*>(next);
  *header = {0, static_cast<std::uint32_t>(room()), thread, StopCause::kNone, time};
  __atomic_store_n(&header->magic, BlockHeader::kMagic, __ATOMIC_RELEASE);
  next += sizeof(BlockHeader);
  return header;
}

void Extent::seal(Nanos time) {
  if (mapping) __atomic_store_n(&header().sealed_at, std::max<Nanos>(time, 1), __ATOMIC_RELEASE);
  *this = {};
}

void ProcessFile::map_header_early(const SpoolAddress& spool) {
  early_header = reinterpret_cast<SpoolHeader*>(platform::Mapping::share_for_good(
      std::filesystem::path(spool.folder) / kBlocksFile, sizeof(SpoolHeader)));
}

ProcessFile::ProcessFile(SpoolAddress spool, bool through_layer)
    : spool_(std::move(spool)), through_layer_(through_layer) {
  start();
}

std::error_code ProcessFile::with_file(
    const std::function<std::error_code(const platform::File&)>& work) const {
  return platform::with_long_lived_file(
      [this](std::error_code& error) { return open_blocks_file(spool_, error); }, work);
}

// If this fails, so does the next use of the file, which reports the error.
void ProcessFile::hold_open() { std::ignore = with_file(do_nothing); }

std::optional<std::uint64_t> ProcessFile::take_free_extent() {
  const std::atomic_ref taken(header_->taken);
  for (std::uint64_t next = taken; next < std::atomic_ref(header_->offered);) {
    const std::uint32_t unit = std::atomic_ref(header_->free_extents.at(next % header_->free_extents.size()));
    if (taken.compare_exchange_weak(next, next + 1)) return std::uint64_t{unit} * kExtentUnit;
  }
  return std::nullopt;
}

std::error_code ProcessFile::map_extent(const platform::File& file, std::size_t size, Extent& extent) {
  const bool recycles = std::atomic_ref(header_->recycles) != 0;
  if (recycles) size = kRecycledExtentBytes;
  const std::optional<std::uint64_t> free = recycles ? take_free_extent() : std::nullopt;
  const std::uint64_t end = free ? *free + size : std::atomic_ref(header_->bytes) += size;
  if (end > std::atomic_ref(header_->max_bytes)) return std::make_error_code(kSizeLimitError);
  // The program needs the disk too, and so does the packed file. So as much must stay free as the spool
  // takes.
  if (!free && end + size > file.free_space()) return std::make_error_code(std::errc::no_space_on_device);
  std::error_code error;
  extent.mapping = platform::Mapping::extend_file(file, end - size, size, error);
  if (error) return error;
  extent.sequence = ++std::atomic_ref(header_->extents);
  extent.header() = {0, static_cast<std::uint32_t>(size), number_, 0, extent.sequence, 0};
  __atomic_store_n(&extent.header().magic, ExtentHeader::kMagic, __ATOMIC_RELEASE);
  extent.next = extent.mapping.bytes().data() + sizeof(ExtentHeader);
  return {};
}

bool ProcessFile::start() {
  const std::string arguments = platform::command_line().substr(0, kExtentUnit / 2);
  Extent extent;
  const std::error_code error = with_file([&](const platform::File& file) {
    std::error_code unmapped;
    header_mapping_ = platform::Mapping::share_file(file, sizeof(SpoolHeader), unmapped);
    if (unmapped) return unmapped;
    header_ = reinterpret_cast<SpoolHeader*>(header_mapping_.bytes().data());
    number_ = std::atomic_ref(header_->processes)++;
    file.lock_byte(byte_of_process(number_));
    return map_extent(file, kExtentUnit, extent);
  });
  if (error) {
    fail(error);
    return false;
  }
  const std::lock_guard lock(mutex_);
  first_extent_ = std::move(extent);
  first_extent_.header().has_lasting_records = 1;
  first_block_ = first_extent_.start_block(0, 0);
  put_record(first_extent_.next,
             Process{{}, platform::current_process(), platform::parent_process(), through_layer_ ? 1U : 0U},
             0, std::as_bytes(std::span(arguments)));
  if (platform::main_thread() != platform::current_process()) {
    first_extent_.next += reinterpret_cast<const Header*>(first_extent_.next)->size;
    put_record(first_extent_.next, MainThread{{}, platform::main_thread()}, 0, {});
  }
  return true;
}

// A process that has run out of file handles may close some later, so that only pauses the recording.
void ProcessFile::fail(std::error_code error) {
  if (error != std::errc::too_many_files_open && error != std::errc::too_many_files_open_in_system)
    return stop(stop_cause_of(error));
  State open = State::kOpen;
  state_.compare_exchange_strong(open, State::kPaused);
  if (header_ != nullptr && !gap_noted_.exchange(true)) note_problem(Problem::kGap, {});
}

bool ProcessFile::resume() noexcept try {
  const platform::SavedErrorState saved;
  // The largest time marks an attempt that is under way, which keeps other threads out.
  Nanos due = next_attempt_;
  if (platform::monotonic_time() < due ||
      !next_attempt_.compare_exchange_strong(due, std::numeric_limits<Nanos>::max()))
    return false;
  const bool resumed = header_ == nullptr ? start() : !with_file(do_nothing);
  if (resumed && !gap_noted_.exchange(true)) note_problem(Problem::kGap, {});
  State paused = State::kPaused;
  if (resumed) state_.compare_exchange_strong(paused, State::kOpen);
  next_attempt_ = platform::monotonic_time() + kMillisecond;
  return state_ == State::kOpen;
} catch (const std::bad_alloc&) {
  stop(StopCause::kOutOfMemory);
  return false;
}

// Each extent costs a switch to the file helper and back, so large ones are cheaper. But their unused
// ends must stay a small part of the size limit.
std::size_t ProcessFile::largest_extent() const {
  constexpr std::uint64_t kAmpleLimit = std::uint64_t{1} << 30;
  const bool has_ample_room = state_ == State::kOpen && std::atomic_ref(header_->max_bytes) >= kAmpleLimit &&
                              std::atomic_ref(header_->recycles) == 0;
  return has_ample_room ? kLargeExtent : 4 * kExtentUnit;
}

Extent ProcessFile::make_extent(std::size_t size, std::error_code& error) {
  Extent extent;
  error = with_file([&](const platform::File& file) { return map_extent(file, size, extent); });
  // One call is cheaper than a fault for every page.
  if (!error) platform::prefault(extent.mapping.bytes());
  return extent;
}

Extent ProcessFile::new_extent(std::size_t size, std::uint64_t after) {
  if (state_ != State::kOpen) return {};
  if (size == kLargeExtent) {
    const std::lock_guard lock(mutex_);
    wants_prepared_ = true;
    if (prepared_.sequence > after) return std::exchange(prepared_, {});
    // One that comes too early is dropped, as it would keep a later one from being prepared.
    prepared_.seal(1);
  }
  std::error_code error;
  Extent extent = make_extent(size, error);
  if (error) fail(error);
  return extent;
}

void ProcessFile::prepare_extent() {
  {
    const std::lock_guard lock(mutex_);
    if (state_ != State::kOpen || !std::exchange(wants_prepared_, false) || prepared_.mapping) return;
  }
  // An error is left to the thread that needs the room, which may never come.
  std::error_code ignored;
  Extent extent = make_extent(kLargeExtent, ignored);
  const std::lock_guard lock(mutex_);
  prepared_ = std::move(extent);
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

void ProcessFile::note_problem(Problem::Type type, std::string_view text) noexcept {
  constexpr std::size_t kMaxTextBytes = 1024;
  text = text.substr(0, kMaxTextBytes);
  const std::lock_guard lock(mutex_);
  if (first_block_ == nullptr) return;
  const std::size_t latest_size = reinterpret_cast<const Header*>(first_extent_.next)->size;
  if (first_extent_.room() < latest_size + record_size<Problem>(text.size())) return;
  first_extent_.next += latest_size;
  put_record(first_extent_.next, Problem{{}, type}, 0, std::as_bytes(std::span(text)));
}

void ProcessFile::stop(StopCause cause) noexcept {
  if (state_ == State::kStopped || state_.exchange(State::kStopped) == State::kStopped) return;
  const std::lock_guard lock(mutex_);
  if (first_block_ != nullptr) {
    first_block_->stop_cause = cause;
  } else if (SpoolHeader* header = header_ != nullptr ? header_ : early_header) {
    ++std::atomic_ref(header->missing_processes);
    std::atomic_ref(header->missing_cause) = cause;
  }
}

}  // namespace backstall::trace
