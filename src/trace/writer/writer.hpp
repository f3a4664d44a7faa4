// Writes records into the spool, in such a way that a crash at any moment leaves only whole records.

#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "platform/clock.hpp"
#include "platform/file.hpp"
#include "platform/thread.hpp"
#include "trace/format/records.hpp"
#include "trace/writer/process_file.hpp"

namespace backstall::trace {

template <class Record>
constexpr std::size_t record_size(std::size_t tail_size) {
  return (sizeof(Record) + tail_size + kRecordAlignment - 1) & ~(kRecordAlignment - 1);
}

// `place` must have room for the record, and hold zeros.
template <class Record>
Record* put_record(std::byte* place, const Record& record, std::uint8_t depth,
                   std::span<const std::byte> tail) {
  std::memcpy(place, &record, sizeof record);
  if (!tail.empty()) std::memcpy(place + sizeof record, tail.data(), tail.size());
  // The header comes last: a reader must never see one without its record.
  const Header header{Record::kKind, depth, static_cast<std::uint16_t>(record_size<Record>(tail.size()))};
  __atomic_store_n(reinterpret_cast<std::uint32_t*>(place), std::bit_cast<std::uint32_t>(header),
                   __ATOMIC_RELEASE);
  return reinterpret_cast<Record*>(place);
}

// Texts in a tail are each ended by a NUL. Long ones are cut, so that all fit into one record.
std::string text_tail(std::initializer_list<std::string_view> texts);

// Appends one thread's records. A record is in the file as soon as it is appended.
class Writer {
 public:
  Writer(ProcessFile& file, const platform::RunClock& clock, platform::ThreadId thread)
      : file_(file), clock_(clock), thread_(thread) {}

  // The record can be amended until `drop_full_extents`. Null if the recording has stopped.
  template <class Record>
  Record* append(const Record& record, std::uint8_t depth = 0, std::span<const std::byte> tail = {}) {
    tail = tail.first(std::min(tail.size(), kMaxRecordBytes - sizeof record));
    const std::size_t size = record_size<Record>(tail.size());
    if (!make_room(size)) return nullptr;
    if constexpr (is_lasting(Record::kKind)) note_lasting_record();
    // A store that misses the cache stalls the next lock that the program's thread takes.
    __builtin_prefetch(extent_.next + std::min(size + 192, extent_.room()), 1);
    return put_record(std::exchange(extent_.next, extent_.next + size), record, depth, tail);
  }

  template <class Record>
  void append_texts(const Record& record, std::uint8_t depth, std::initializer_list<std::string_view> texts) {
    const std::string tail = text_tail(texts);
    append(record, depth, std::as_bytes(std::span(tail)));
  }

  QuickCall* begin_quick_call(FunctionId function, Nanos start, std::uint8_t depth) {
    if ((start - last_quick_start_ >= UINT32_MAX || !has_room(sizeof(QuickCall))) &&
        !open_block(sizeof(QuickCall), start)) {
      return nullptr;
    }
    const Nanos gap = std::max<Nanos>(start - last_quick_start_, 0);
    last_quick_start_ += gap;
    return append(QuickCall{{}, function, 0, static_cast<std::uint32_t>(gap), ShortDuration::kUnfinished},
                  depth);
  }

  // The block's counter for this function. A new one is started before a field could overflow.
  UntimedCalls* untimed_calls(FunctionId function, std::uint8_t depth) {
    UntimedCalls*& counter = untimed_[function % untimed_.size()];
    if (counter == nullptr || counter->function != function || counter->header.depth != depth ||
        counter->entered == UINT32_MAX || counter->failures == UINT16_MAX) {
      counter = append(UntimedCalls{{}, function, 0, 0, 0}, depth);
    }
    return counter;
  }

  RepeatedCall* begin_repeated_call(const RepeatedCall& record, std::uint8_t depth) {
    return latest_repeat_ = append(record, depth);
  }
  // Null once its block is closed.
  [[nodiscard]] RepeatedCall* latest_repeat() const { return latest_repeat_; }
  void forget_repeat() { latest_repeat_ = nullptr; }

  // Call this only while no call is open on this thread, as an open call still amends its record.
  void drop_full_extents() {
    lost_a_record_ = false;
    if (!full_extents_.empty()) unmap_full_extents();
  }

  // For a thread that ends: leaves the rest of its extent to another.
  void finish();

 private:
  [[nodiscard]] bool has_room(std::size_t size) const { return block_ != nullptr && size <= extent_.room(); }
  bool make_room(std::size_t size) { return has_room(size) || open_block(size, clock_.now()); }
  bool open_block(std::size_t needed, Nanos time) noexcept;
  void close_block();
  void note_lasting_record();
  void unmap_full_extents() noexcept;

  ProcessFile& file_;
  const platform::RunClock& clock_;
  platform::ThreadId thread_;
  Extent extent_;
  BlockHeader* block_ = nullptr;
  Nanos last_quick_start_ = 0;
  std::array<UntimedCalls*, 128> untimed_{};
  RepeatedCall* latest_repeat_ = nullptr;
  bool is_new_ = true;
  // Once a record is lost, the rest of its call's records are dropped too. Otherwise a reader would give them
  // to the call before.
  bool lost_a_record_ = false;
  std::vector<Extent> full_extents_;
};

}  // namespace backstall::trace
