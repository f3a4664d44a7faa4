// Records enqueued commands and waits, and decides which commands to time.

#pragma once

#include <optional>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/recording/recorder.hpp"
#include "runtime/recorder/call_record.hpp"
#include "runtime/recorder/sampling.hpp"

namespace backstall::opencl::recording {

// What an enqueue's arguments say, whichever function it is.
struct Enqueue {
  api::Function function;
  cl_command_queue queue;
  cl_kernel kernel;
  bool blocking;
  cl_event* event;  // The program's.
  api::List<cl_event> wait_list;
  api::MemoryArguments memory;
  api::List<std::size_t> global_size;
  api::List<std::size_t> local_size;
};

class CommandRecord {
 public:
  // Before the call. Decides whether to time the command.
  CommandRecord(Recorder& recorder, runtime::ThreadLog& log, const Enqueue& enqueue, Nanos now) noexcept;

  // Where the driver is to put the event.
  cl_event* event_place() { return enqueue_.event == nullptr && timed_ ? &own_event_ : enqueue_.event; }

  // After a call that succeeded.
  void write(runtime::CallRecord& call);

  [[nodiscard]] trace::Id id() const { return record_.id; }
  [[nodiscard]] trace::Id queue() const { return record_.queue; }

 private:
  // Finds the queue and the kernel, and sets `timed_`. Returns what to set the queue's profiling to.
  std::optional<bool> look_up(Nanos now);
  // The object table's lock must be held.
  [[nodiscard]] bool admit_timing(Nanos now) const;

  Recorder& recorder_;
  runtime::ThreadLog& log_;
  const Enqueue& enqueue_;
  trace::Command record_{};
  runtime::CommandHistory* history_ = nullptr;
  cl_device_id device_ = nullptr;
  cl_event own_event_ = nullptr;
  bool timed_ = false;
};

// After clFinish or clWaitForEvents succeeded.
void note_wait(const Recorder& recorder, runtime::ThreadLog& log, cl_command_queue queue,
               api::List<cl_event> events);

}  // namespace backstall::opencl::recording
