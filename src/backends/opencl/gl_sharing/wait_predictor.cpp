#include "backends/opencl/gl_sharing/wait_predictor.hpp"

#include <algorithm>

#include "backends/opencl/api/arguments.hpp"
#include "platform/clock.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

constexpr int kMinWaitsInARow = 4;

struct LastRelease {
  cl_command_queue queue = nullptr;  // Null once the thread has waited for the release.
  cl_event event = nullptr;
  Nanos time = 0;
  int waited_in_a_row = 0;
};
constinit thread_local LastRelease threads_last_release;

void note_wait() {
  constexpr Nanos kMaxDelay = 100 * kMicrosecond;
  LastRelease& last = threads_last_release;
  if (platform::monotonic_time() - last.time > kMaxDelay) return;
  last = {.waited_in_a_row = std::min(last.waited_in_a_row + 1, kMinWaitsInARow)};
}

}  // namespace

void note_release(cl_command_queue queue, cl_event event) {
  LastRelease& last = threads_last_release;
  last = {queue, event, platform::monotonic_time(), last.queue == nullptr ? last.waited_in_a_row : 0};
}

bool thread_waits_after_releases() {
  return threads_last_release.queue == nullptr && threads_last_release.waited_in_a_row == kMinWaitsInARow;
}

WaitObserverLayer::WaitObserverLayer(api::Table& top) : Layer(top) {
  top.clFinish.bind<&WaitObserverLayer::finish>(*this);
  top.clWaitForEvents.bind<&WaitObserverLayer::wait_for_events>(*this);
}

cl_int WaitObserverLayer::finish(cl_command_queue queue) const {
  if (queue != nullptr && queue == threads_last_release.queue) note_wait();
  return next().clFinish(queue);
}

cl_int WaitObserverLayer::wait_for_events(cl_uint count, const cl_event* events) const {
  cl_event released = threads_last_release.event;
  if (released != nullptr && std::ranges::count(api::List<cl_event>{count, events}.span(), released) > 0)
    note_wait();
  return next().clWaitForEvents(count, events);
}

}  // namespace backstall::opencl::gl_sharing
