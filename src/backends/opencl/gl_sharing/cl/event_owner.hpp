// Owns the fix's references to OpenCL events, and keeps them safe while a user event fails.

#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl::gl_sharing {

// Destroying the last copy calls the driver, so never let that happen while a lock is held.
using EventRef = std::shared_ptr<std::remove_pointer_t<cl_event>>;

// It must outlive its EventRefs.
class EventOwner {
 public:
  explicit EventOwner(const api::Table& cl) : cl_(cl) {}

  [[nodiscard]] const api::Table& cl() const { return cl_; }

  // Takes over the caller's reference.
  EventRef adopt(cl_event event);
  EventRef create_user_event(cl_context context);

  // Use this for every user event that the fix's commands may wait for, whether it is ours or the program's.
  //
  // Workaround for PoCL 3.1, which locks a failed command's event again after it has announced the failure.
  // Another thread could release that event in between. So while this call sets a failed status, releases of
  // adopted events are deferred. Test:
  // test_sharing.Fix.test_failing_commands_outlive_the_call_that_fails_them.
  cl_int set_user_event_status(cl_event event, cl_int status);

 private:
  class DeferredEventRelease;

  void release_or_defer(cl_event event);

  const api::Table& cl_;
  std::mutex mutex_;
  std::atomic<int> failing_calls_{0};
  std::vector<cl_event> deferred_;
};

}  // namespace backstall::opencl::gl_sharing
