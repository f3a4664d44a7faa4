#include "backends/opencl/gl_sharing/exit_cleanup.hpp"

#include <cstdlib>

#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

struct LiveContexts {
  std::mutex mutex;
  std::vector<std::weak_ptr<SharedContext>> groups;
};

void stop_all_contexts() {
  catch_status([] {
    auto& live = runtime::per_process<LiveContexts>();
    std::vector<std::weak_ptr<SharedContext>> groups;
    {
      const std::lock_guard lock(live.mutex);
      groups.swap(live.groups);
    }
    const runtime::DriverCallScope inside(api::id_of(api::Function::clReleaseContext));
    for (const auto& weak : groups) {
      const auto group = weak.lock();
      if (!group) continue;
      catch_status([&] { group->gl->park(); });
      if (group->interop) group->interop->close_vulkan();
    }
  });
}

void suspend_private_contexts() {
  auto& live = runtime::per_process<LiveContexts>();
  std::unique_lock lock(live.mutex);
  const std::vector<std::weak_ptr<SharedContext>> groups = live.groups;
  lock.unlock();
  for (const auto& weak : groups) {
    if (const auto group = weak.lock()) group->gl->suspend();
  }
}

}  // namespace

void stop_at_exit(const std::shared_ptr<SharedContext>& group) {
  // Each time, so that it runs before the handlers of whatever this group has loaded.
  std::atexit(stop_all_contexts);
  runtime::add_own_threads_stop(suspend_private_contexts);
  auto& live = runtime::per_process<LiveContexts>();
  const std::lock_guard lock(live.mutex);
  std::erase_if(live.groups, [](const auto& weak) { return weak.expired(); });
  live.groups.push_back(group);
}

}  // namespace backstall::opencl::gl_sharing
