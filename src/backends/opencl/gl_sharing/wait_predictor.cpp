#include "backends/opencl/gl_sharing/wait_predictor.hpp"

#include <algorithm>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/gl_sharing/link.hpp"
#include "platform/clock.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

constexpr int kMinWaitsInARow = 4;

struct LastRelease {
  cl_command_queue queue = nullptr;  // Null once it has been waited for.
  cl_event event = nullptr;
  Nanos time = 0;
  int waited_in_a_row = 0;
};
constinit thread_local LastRelease last_release;

api::Table below_watch;

void note_wait() {
  constexpr Nanos kMaxDelay = 100 * kMicrosecond;
  if (platform::monotonic_time() - last_release.time > kMaxDelay) return;
  last_release = {.waited_in_a_row = std::min(last_release.waited_in_a_row + 1, kMinWaitsInARow)};
}

cl_int watched_finish(cl_command_queue queue) {
  if (queue != nullptr && queue == last_release.queue) note_wait();
  return below_watch.clFinish(queue);
}

cl_int watched_wait(cl_uint count, const cl_event* events) {
  if (last_release.event != nullptr &&
      std::ranges::count(api::List<cl_event>{count, events}.span(), last_release.event) > 0)
    note_wait();
  return below_watch.clWaitForEvents(count, events);
}

}  // namespace

void note_release(cl_command_queue queue, cl_event event) {
  last_release = {queue, event, platform::monotonic_time(),
                  last_release.queue == nullptr ? last_release.waited_in_a_row : 0};
}

bool thread_waits_after_releases() {
  return last_release.queue == nullptr && last_release.waited_in_a_row == kMinWaitsInARow;
}

}  // namespace backstall::opencl::gl_sharing

namespace backstall::opencl::gl_sharing {

void watch_waits_for_sharing(api::Table& table) {
  below_watch = table;
  table.clFinish = watched_finish;
  table.clWaitForEvents = watched_wait;
}

}  // namespace backstall::opencl::gl_sharing
