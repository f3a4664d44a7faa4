// A thread with a GL context of its own in the program's share group. All of the fix's GL work runs there, so
// the program's context may be current on any thread, and its state is never touched.

#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <vector>

#include "backends/opencl/gl_sharing/gl/copier.hpp"
#include "backends/opencl/gl_sharing/gl/window_system.hpp"
#include "platform/background_thread.hpp"
#include "platform/clock.hpp"

namespace backstall::opencl::gl_sharing {

using GlFence = std::shared_ptr<std::remove_pointer_t<GLsync>>;

class GlWorker : public std::enable_shared_from_this<GlWorker> {
 public:
  // A task is retried, after short sleeps, until it returns true.
  using Task = std::function<bool()>;

  // `shared_context` is the program's GL context. Throws if no context can be made in its share group.
  static std::shared_ptr<GlWorker> start(std::unique_ptr<WindowSystem> system, void* shared_context);
  GlWorker(std::unique_ptr<WindowSystem> system, void* shared_context);

  // Runs `work` on the worker's thread, waits for it, and rethrows its error.
  void run(const std::function<void()>& work);
  void post(Task task);
  // Like post(), but does not wake the thread until many such tasks have collected.
  void post_cleanup(std::function<void()> work) noexcept;
  // From now on the context is current only while a task runs. Waits for up to a second until it is not.
  void park();
  // Ends the thread if it has nothing to do, and keeps the context. The next task starts a new thread.
  void suspend();
  // The thread destroys the context and ends after its last task. With `may_wait`, this waits for that.
  void retire(bool may_wait) noexcept;

  enum class Caller { kHasNoContext, kHasSharedContext, kHasOtherContext };
  // Which GL context is current on the calling thread. Any but the shared one may belong to another share
  // group, or be too old to have fences.
  [[nodiscard]] Caller caller() const;
  // A fence behind the calling thread's GL commands so far. Null if they have ended: on a context other than
  // the shared one, this waits for them.
  GlFence fence_callers_work();
  // The worker deletes the fence when the last copy of the result is destroyed.
  GlFence adopt_fence(GLsync fence);

  [[nodiscard]] const GlFunctions& gl() const { return gl_; }
  // Use this only on the worker's thread.
  GlCopier& copier() { return *copier_; }

 private:
  // A retiring worker finishes its tasks. An abandoned one takes no new tasks, and drops unfinished ones.
  enum class Stage { kRunning, kRetiring, kAbandoned, kEnded };

  enum class Next { kWork, kSuspend, kEnd };

  // Call this with the mutex locked.
  void wake_thread();
  void run_tasks();
  Next take_tasks(std::vector<Task>& tasks, Nanos idle);
  bool try_suspend();
  void shut_down(Stage stage, bool wait);

  void* shared_context_;
  std::unique_ptr<WindowSystem> system_;
  GlFunctions gl_;
  std::optional<GlCopier> copier_;
  std::atomic<std::uint32_t> thread_id_{0};

  std::atomic<bool> parks_when_idle_{false};
  std::atomic<bool> parked_{false};

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Task> incoming_;
  Stage stage_ = Stage::kRunning;
  bool has_thread_ = false;
  bool suspending_ = false;
  platform::BackgroundThread thread_;
};

}  // namespace backstall::opencl::gl_sharing
