// Records devices and contexts when they are first seen.

#pragma once

#include <span>

#include "backends/cuda/recording/recorder.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::cuda::recording {

// Everything is zero if the thread has no context.
struct RecordedContext {
  CUcontext handle = nullptr;
  CUdevice device = 0;
  trace::Id id = 0;
  trace::Id device_id = 0;
};

// These may write records, which must follow a call's own. Use them after the call, and with no lock held.
RecordedContext current_context(Recorder& recorder, runtime::ThreadLog& log);
RecordedContext recorded_context(Recorder& recorder, runtime::ThreadLog& log, CUcontext context);

// Writes which context an object belongs to, unless that is the process's first.
void note_owner(runtime::ThreadLog& log, trace::Id object, trace::Id context);

// Returns the id that the context had, or 0.
trace::Id forget_context(CUcontext context);
// Writes that these objects are released. Call it inside the call that ends their context.
void note_ended_with_context(std::span<const trace::Id> objects);

// Makes a context the thread's current one for a while.
class PushedContext {
 public:
  PushedContext(const api::Table& driver, CUcontext context)
      : driver_(driver), is_pushed_(driver.cuCtxPushCurrent_v2(context) == CUDA_SUCCESS) {}
  PushedContext(const PushedContext&) = delete;
  PushedContext& operator=(const PushedContext&) = delete;
  ~PushedContext() {
    CUcontext popped = nullptr;
    if (is_pushed_) driver_.cuCtxPopCurrent_v2(&popped);
  }

  explicit operator bool() const { return is_pushed_; }

 private:
  const api::Table& driver_;
  bool is_pushed_;
};

}  // namespace backstall::cuda::recording
