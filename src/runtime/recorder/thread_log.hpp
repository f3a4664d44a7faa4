// The process's part of the recording, and each thread's writer into it.

#pragma once

#include <atomic>
#include <list>
#include <map>
#include <mutex>

#include "platform/clock.hpp"
#include "platform/thread_usage.hpp"
#include "runtime/recorder/open_range.hpp"
#include "runtime/recorder/sampling.hpp"
#include "runtime/recorder/stack_cache.hpp"
#include "runtime/runtime.hpp"
#include "trace/writer/writer.hpp"

namespace backstall::runtime {

using trace::Id;

struct ProcessLog;

// One thread's part of the recording.
struct ThreadLog {
  explicit ThreadLog(ProcessLog& owner);

  // Null while the recording is stopped or paused.
  static ThreadLog* current();
  // Call it in a forked child, where the log would still write into the parent's part of the file.
  static void forget() { own = nullptr; }
  // Whether the calling thread has a log, and no other thread does. It never waits for a lock.
  static bool is_only_one();

  [[nodiscard]] Nanos now() const;

  template <class Record>
  void write(const Record& record, std::span<const std::byte> tail = {}) {
    writer.append(record, depth, tail);
  }
  template <class Record>
  void write_texts(const Record& record, std::initializer_list<std::string_view> texts) {
    writer.append_texts(record, depth, texts);
  }

  void enter_call() {
    if (depth++ == 0) writer.drop_full_extents();
  }
  void leave_call() { --depth; }

  ProcessLog& process;
  platform::ThreadId thread;
  trace::Writer writer;
  std::uint8_t depth = 0;
  std::uint64_t call_records = 0;  // How many CallRecords the thread has started.
  platform::ThreadUsage usage;     // The latest reading.
  std::vector<Id> scratch_ids;
  StackCache stacks;
  std::map<const void*, RangeStack> range_stacks;  // By whatever keeps the stacks of one thread apart.
  ThreadSampling sampling;

 private:
  static ThreadLog* create() noexcept;
  static void destroy() noexcept;

  std::list<ThreadLog>::iterator place_;
  static constinit thread_local inline ThreadLog* own = nullptr;
};

// This process's part of the recording.
struct ProcessLog {
  ProcessLog();

  // When the ids run out, only the upper half is used again. The objects that a program keeps for all its
  // life are in the lower.
  Id new_id() {
    Id id = ++last_id;
    while (id < kFirstReusedId && reuses_ids.load(std::memory_order_relaxed)) {
      Id expected = id;
      id = last_id.compare_exchange_strong(expected, kFirstReusedId) ? kFirstReusedId : ++last_id;
    }
    if (id == kFirstReusedId) reuses_ids = true;
    return id;
  }

  static constexpr Id kFirstReusedId = 1U << 31;

  platform::RunClock clock;
  trace::ProcessFile file;
  Nanos quick_call_cost;  // What it costs to time a quick call, rather than only count it.
  std::atomic<Id> last_id{0};
  std::atomic<bool> reuses_ids{false};
  std::atomic<Id> last_range{0};
  std::mutex threads_mutex;
  std::list<ThreadLog> threads;
};

inline ThreadLog* ThreadLog::current() {
  ThreadLog* log = own != nullptr ? own : create();
  if (log == nullptr) return nullptr;
  if (disabled()) log->process.file.stop(trace::StopCause::kInternalError);
  return log->process.file.accepts_records() ? log : nullptr;
}

inline Nanos ThreadLog::now() const { return process.clock.now(); }

// Keeps the text of an error of our own in the recording.
void record_error(std::string_view text);

void set_attached_as_layer(bool as_layer);

}  // namespace backstall::runtime
