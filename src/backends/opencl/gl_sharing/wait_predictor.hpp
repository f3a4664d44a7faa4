// Predicts whether a thread will wait for its release of GL objects straight away. If it will, the release
// itself can wait at no cost to the thread, which is faster on the GPU than making GL wait.

#pragma once

#include "backends/opencl/api/layer.hpp"

namespace backstall::opencl::gl_sharing {

// Call this as a release returns. The event may be null.
void note_release(cl_command_queue queue, cl_event event);
// True if the calling thread has waited for each of its last few releases straight away.
bool thread_waits_after_releases();

// Tells the predictor of the program's waits. The history is kept for each thread.
class WaitObserverLayer : public api::Layer {
 public:
  explicit WaitObserverLayer(api::Table& top);

 private:
  cl_int finish(cl_command_queue queue) const;
  cl_int wait_for_events(cl_uint count, const cl_event* events) const;
};

}  // namespace backstall::opencl::gl_sharing
