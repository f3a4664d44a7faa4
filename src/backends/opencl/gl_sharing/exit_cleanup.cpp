#include "backends/opencl/gl_sharing/exit_cleanup.hpp"

#include <cstdlib>
#include <mutex>
#include <vector>

#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

// Exit handlers take no argument, so this list belongs to the process and not to the layer.
struct LiveContexts {
  std::mutex mutex;
  std::vector<std::weak_ptr<SharedContext>> contexts;
};

void stop_all_contexts() {
  catch_status([] {
    auto& live = runtime::per_process<LiveContexts>();
    std::vector<std::weak_ptr<SharedContext>> contexts;
    {
      const std::lock_guard lock(live.mutex);
      contexts.swap(live.contexts);
    }
    const runtime::DriverCallScope inside(api::id_of(api::Function::clReleaseContext));
    for (const auto& weak : contexts) {
      const auto context = weak.lock();
      if (!context) continue;
      catch_status([&] { context->worker->park(); });
      if (context->interop) context->interop->close_vulkan();
    }
  });
}

void suspend_workers() {
  auto& live = runtime::per_process<LiveContexts>();
  std::unique_lock lock(live.mutex);
  const std::vector<std::weak_ptr<SharedContext>> contexts = live.contexts;
  lock.unlock();
  for (const auto& weak : contexts) {
    if (const auto context = weak.lock()) context->worker->suspend();
  }
}

}  // namespace

void stop_at_exit(const std::shared_ptr<SharedContext>& context) {
  // Register the handler again for each context. Exit handlers run newest first, so it then runs before those
  // of the libraries that this context has loaded.
  std::atexit(stop_all_contexts);
  runtime::add_own_threads_stop(suspend_workers);
  auto& live = runtime::per_process<LiveContexts>();
  const std::lock_guard lock(live.mutex);
  std::erase_if(live.contexts, [](const auto& weak) { return weak.expired(); });
  live.contexts.push_back(context);
}

}  // namespace backstall::opencl::gl_sharing
