#include "backends/opencl/gl_sharing/exit.hpp"

#include <cstdlib>

#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

struct LiveGroups {
  std::mutex mutex;
  std::vector<std::weak_ptr<Group>> groups;
};

void wind_down() {
  outcome_of([] {
    auto& live = runtime::per_process<LiveGroups>();
    std::vector<std::weak_ptr<Group>> groups;
    {
      const std::lock_guard lock(live.mutex);
      groups.swap(live.groups);
    }
    const runtime::DriverCallScope inside(api::id_of(api::Function::clReleaseContext));
    for (const auto& weak : groups) {
      const auto group = weak.lock();
      if (!group) continue;
      outcome_of([&] { group->gl->park(); });
      if (group->bridge) group->bridge->close_vulkan();
    }
  });
}

void suspend_private_contexts() {
  auto& live = runtime::per_process<LiveGroups>();
  std::unique_lock lock(live.mutex);
  const std::vector<std::weak_ptr<Group>> groups = live.groups;
  lock.unlock();
  for (const auto& weak : groups) {
    if (const auto group = weak.lock()) group->gl->suspend();
  }
}

}  // namespace

void wind_down_at_exit(const std::shared_ptr<Group>& group) {
  // Each time, so that it runs before the handlers of whatever this group has loaded.
  std::atexit(wind_down);
  runtime::add_own_threads_stop(suspend_private_contexts);
  auto& live = runtime::per_process<LiveGroups>();
  const std::lock_guard lock(live.mutex);
  std::erase_if(live.groups, [](const auto& weak) { return weak.expired(); });
  live.groups.push_back(group);
}

}  // namespace backstall::opencl::gl_sharing
