// One process's access to the spool's file of blocks.

#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <system_error>
#include <vector>

#include "platform/file.hpp"
#include "trace/format/records.hpp"
#include "trace/format/spool.hpp"

namespace backstall::trace {

// A mapped extent of the spool, which is all zeros from `next` on.
struct Extent {
  [[nodiscard]] std::size_t room() const {
    return static_cast<std::size_t>(mapping.bytes().data() + mapping.bytes().size() - next);
  }
  // The block takes all the room that is left.
  BlockHeader* start_block(std::uint32_t thread, Nanos time);

  [[nodiscard]] ExtentHeader& header() const {
    return *reinterpret_cast<ExtentHeader*>(mapping.bytes().data());
  }
  // Tells readers that nothing more will be written to it, and unmaps it.
  void seal(Nanos time);

  platform::Mapping mapping;
  std::byte* next = nullptr;
  std::uint64_t sequence = 0;
};

// One process's part of the spool, handed out to its threads in extents.
class ProcessFile {
 public:
  ProcessFile(SpoolAddress spool, bool through_layer);

  // A process that becomes another user before its first call can no longer open the spool. If this was
  // called before, the process can still be counted as missing.
  static void map_header_early(const SpoolAddress& spool);

  // False once the recording has stopped, and while it is paused for lack of file handles.
  bool accepts_records() {
    const State state = state_.load(std::memory_order_relaxed);
    return state == State::kOpen || (state == State::kPaused && resume());
  }

  [[nodiscard]] std::size_t largest_extent() const;
  // Its sequence number is above `after`, and is empty if the recording has stopped or paused.
  Extent new_extent(std::size_t size, std::uint64_t after);
  // For a background thread. Once the process fills large extents, this keeps one ready, which spares the
  // program's thread about a nanosecond for each byte that it records.
  void prepare_extent();
  // A thread that ends leaves the rest of its extent to one that starts.
  void keep_spare(Extent extent);
  Extent take_spare();

  // Has the file helper open the file now, as the program may later lose the right or the means to.
  void hold_open();
  // These two write into the process's first block, so they need no memory and no room on the disk.
  void note_problem(Problem::Type type, std::string_view text) noexcept;
  void stop(StopCause cause) noexcept;

 private:
  enum class State { kOpen, kPaused, kStopped };

  bool start();
  Extent make_extent(std::size_t size, std::error_code& error);
  std::optional<std::uint64_t> take_free_extent();
  bool resume() noexcept;
  void fail(std::error_code error);
  std::error_code with_file(const std::function<std::error_code(const platform::File&)>& work) const;
  std::error_code map_extent(const platform::File& file, std::size_t size, Extent& extent);

  SpoolAddress spool_;
  bool through_layer_;
  std::atomic<State> state_{State::kOpen};
  std::atomic<Nanos> next_attempt_{0};
  std::atomic<bool> gap_noted_{false};

  platform::Mapping header_mapping_;
  SpoolHeader* header_ = nullptr;
  std::uint32_t number_ = 0;

  std::mutex mutex_;  // Guards what follows.
  Extent first_extent_;
  BlockHeader* first_block_ = nullptr;
  std::vector<Extent> spares_;
  Extent prepared_;
  bool wants_prepared_ = false;
};

}  // namespace backstall::trace
