#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "backends/opencl/gl_sharing/gl_copier.hpp"
#include "backends/opencl/gl_sharing/window_system.hpp"
#include "platform/clock.hpp"
#include "platform/quiet_thread.hpp"

namespace backstall::opencl::gl_sharing {

using GlFence = std::shared_ptr<std::remove_pointer_t<GLsync>>;

// A GL context in the program's share group, on a thread of its own. The program's context may be current
// anywhere, and its state is never touched.
class GlWorker : public std::enable_shared_from_this<GlWorker> {
 public:
  // It is tried again, after naps, until it returns true.
  using Task = std::function<bool()>;

  // Throws if no such context can be had.
  static std::shared_ptr<GlWorker> start(const GlContextHandle& handle);
  explicit GlWorker(const GlContextHandle& handle);

  // Returns when `work` has run there, and throws what it threw.
  void run(const std::function<void()>& work);
  void post(Task task);
  // For work that can wait until the thread wakes for something else.
  void post_cleanup(std::function<void()> work) noexcept;
  // From now on the context is current only while it works. Returns once it is not, or after a second.
  void park();
  // Ends the thread if it has nothing to do. The next task starts another.
  void suspend();
  // The thread ends with its last task. Returns then, or at once if that may take long.
  void retire(bool may_wait) noexcept;

  enum class Caller { kHasNoContext, kHasSharedContext, kHasOtherContext };
  // Another context may be of another share group, or too old for fences.
  [[nodiscard]] Caller caller() const;
  // Passes when the calling thread's GL commands so far have ended. Null if they have.
  GlFence fence_callers_work();
  GlFence adopt_fence(GLsync fence);

  [[nodiscard]] const GlFunctions& gl() const { return gl_; }
  // Only on the context's thread.
  GlCopier& copier() { return *copier_; }

 private:
  enum class Stage { kRunning, kRetiring, kAbandoned, kEnded };

  enum class Next { kWork, kSuspend, kEnd };

  // With the mutex locked.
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
  platform::QuietThread thread_;
};

}  // namespace backstall::opencl::gl_sharing
