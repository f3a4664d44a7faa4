// Records a call that puts work into a stream, and times that work on the device if the budget allows.

#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backends/cuda/api/functions.hpp"
#include "backends/cuda/recording/collector.hpp"
#include "backends/cuda/recording/recorder.hpp"
#include "runtime/recorder/call_record.hpp"

namespace backstall::cuda::recording {

// What is known of the work before the call.
struct Enqueue {
  api::Function function;
  CUstream stream = nullptr;  // 0 for the legacy stream, as for a copy that takes none.
  // The work has ended when the call returns. Its command is then flagged as blocking.
  bool blocking = false;
  // The call itself may take part in the work, as for a copy of pageable memory. It gets a stack and a CPU
  // time.
  bool may_be_slow = false;
  // Whether the device may begin before the call returns, although the call is seldom slow.
  bool starts_in_call = false;
};

// What is known of it afterwards.
struct Work {
  std::span<const trace::Id> uses;   // Memory objects.
  std::span<const trace::Id> waits;  // Commands.
  trace::Id variant = 0;
  std::array<std::uint32_t, 3> global_size{};
  // It is one of several pieces, and the call's last command, which is no part, has the time of them all.
  bool is_part = false;
};

//   EnqueueRecord record(recorder, log, {F, stream});
//   record.start();
//   const CUresult status = real(arguments...);
//   if (record.finish(status)) runtime::catch_all([&] { record.write({.uses = ids}); });
class EnqueueRecord {
 public:
  EnqueueRecord(Recorder& recorder, runtime::ThreadLog& log, const Enqueue& enqueue) noexcept;

  void start() noexcept;
  // The same for work that has a history of its own. That is null if it is new, and `set_history` then
  // follows.
  void start(runtime::CommandHistory* history) noexcept;
  void set_history(runtime::CommandHistory& history) { history_ = &history; }
  // Returns whether there is work to write. There is none after a failure, or if a capture took the work.
  bool finish(CUresult status) noexcept;
  // Writes a trace::Command and returns its id. A batch calls it for each piece, with `is_part` on all but
  // the last.
  trace::Id write(const Work& work = {});

  // Known after the first `write`.
  [[nodiscard]] trace::Id queue() const { return queue_; }
  [[nodiscard]] runtime::CallRecord& call() { return call_; }

 private:
  Recorder& recorder_;
  runtime::ThreadLog& log_;
  Enqueue enqueue_;
  runtime::CallRecord call_;
  CommandTimer timer_;
  runtime::CommandHistory* history_ = nullptr;
  trace::Id queue_ = 0;
  bool needs_stack_ = false;
};

}  // namespace backstall::cuda::recording
