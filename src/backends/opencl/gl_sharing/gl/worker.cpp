#include "backends/opencl/gl_sharing/gl/worker.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "backends/opencl/api/functions.hpp"
#include "platform/background_thread.hpp"
#include "platform/clock.hpp"
#include "platform/wait_on_address.hpp"
#include "policies/backoff.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {

GlWorker::GlWorker(std::unique_ptr<WindowSystem> system, void* shared_context)
    : shared_context_(shared_context),
      system_(std::move(system)),
      gl_([this](const char* name) { return system_->find(name); }) {}

std::shared_ptr<GlWorker> GlWorker::start(std::unique_ptr<WindowSystem> system, void* shared_context) {
  auto worker = std::make_shared<GlWorker>(std::move(system), shared_context);
  const cl_int status = catch_status([&] {
    worker->run([&] {
      // This makes the threads that GL starts count as the driver's.
      const runtime::DriverCallScope inside(api::id_of(api::Function::clCreateContext));
      worker->system_->create_context();
      require(worker->gl_.version().at_least(32, 31), CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
      worker->copier_.emplace(worker->gl_);
    });
    worker->system_->on_display_closing([weak = worker->weak_from_this()] {
      if (const auto alive = weak.lock()) alive->shut_down(Stage::kAbandoned, true);
    });
  });
  if (status != CL_SUCCESS) worker->retire(true);
  check(status);
  ++runtime::status_of(Fix::kSharing).threads;
  return worker;
}

void GlWorker::wake_thread() {
  suspending_ = false;
  changed_.notify_all();
  if (has_thread_ || stage_ == Stage::kEnded) return;
  runtime::watch_this_thread();
  thread_ = platform::BackgroundThread("backstall-gl", [self = shared_from_this()] { self->run_tasks(); });
  has_thread_ = true;
}

// Lets the thread end without destroying the context. Returns false if a task has arrived meanwhile.
bool GlWorker::try_suspend() {
  if (!parked_.exchange(true)) system_->set_current(false);
  const std::lock_guard lock(mutex_);
  if (!suspending_) return false;
  thread_id_ = 0;
  has_thread_ = false;
  changed_.notify_all();
  return true;
}

void GlWorker::run_tasks() {
  runtime::mark_own_thread();
  thread_id_ = runtime::this_thread_id();
  bool suspended = false;
  catch_status([&] {
    std::vector<Task> tasks;
    for (Nanos last_progress = 0;;) {
      const Next step = take_tasks(tasks, platform::monotonic_time() - last_progress);
      suspended = step == Next::kSuspend && try_suspend();
      if (suspended || step == Next::kEnd) return;
      if (parked_.exchange(false)) system_->set_current(true);
      const std::size_t before = tasks.size();
      for (Task& task : tasks) {
        bool done = true;
        catch_status([&] { done = task(); });
        if (done) task = nullptr;
      }
      std::erase(tasks, nullptr);
      if (tasks.size() != before || tasks.empty()) last_progress = platform::monotonic_time();
      if (parks_when_idle_) {
        system_->set_current(false);
        parked_ = true;
      }
    }
  });
  if (suspended) return;
  if (parked_) system_->set_current(true);
  copier_.reset();
  system_->destroy_context();
  const std::lock_guard lock(mutex_);
  stage_ = Stage::kEnded;
  changed_.notify_all();
}

GlWorker::Next GlWorker::take_tasks(std::vector<Task>& tasks, Nanos idle) {
  std::unique_lock lock(mutex_);
  if (incoming_.empty() && !tasks.empty()) {
    // Some tasks must be retried, so poll. Event callbacks would avoid that, but on NVIDIA 580 they arrive up
    // to 20 ms late, and a driver thread spins meanwhile.
    changed_.wait_for(lock,
                      std::chrono::nanoseconds(std::clamp(idle / 32, 30 * kMicrosecond, 2 * kMillisecond)));
  } else {
    changed_.wait(lock, [&] { return !incoming_.empty() || stage_ != Stage::kRunning || suspending_; });
  }
  if (incoming_.empty() && (stage_ == Stage::kAbandoned || (stage_ == Stage::kRetiring && tasks.empty()))) {
    stage_ = Stage::kAbandoned;
    return Next::kEnd;
  }
  std::ranges::move(incoming_, std::back_inserter(tasks));
  incoming_.clear();
  return suspending_ && tasks.empty() ? Next::kSuspend : Next::kWork;
}

void GlWorker::run(const std::function<void()>& work) {
  // The program's callbacks can run on the worker's thread, when it completes an event. Posting from there
  // would deadlock. Test: the check `a_callback_drops_everything` in tests/sharing/blocking.cpp.
  if (thread_id_ == runtime::this_thread_id()) return work();
  cl_int status = CL_SUCCESS;
  const auto done = std::make_shared<std::atomic<std::uint32_t>>(0);
  post([&, done] {
    status = catch_status(work);
    *done = 1;
    platform::wake_all(*done);
    return true;
  });
  while (*done == 0) platform::sleep_on(*done, 0, kSecond);
  check(status);
}

void GlWorker::post(Task task) {
  const std::lock_guard lock(mutex_);
  require(stage_ < Stage::kAbandoned, CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
  wake_thread();
  incoming_.push_back(std::move(task));
}

void GlWorker::post_cleanup(std::function<void()> work) noexcept {
  constexpr std::size_t kMaxWaiting = 64;
  catch_status([&] {
    const std::lock_guard lock(mutex_);
    if (stage_ >= Stage::kAbandoned) return;
    incoming_.emplace_back([work = std::move(work)] { return work(), true; });
    if (incoming_.size() >= kMaxWaiting) wake_thread();
  });
}

void GlWorker::park() {
  parks_when_idle_ = true;
  if (parked_) return;
  post([] { return true; });
  if (thread_id_ != runtime::this_thread_id())
    policies::sleep_until({.give_up_after = kSecond}, [&] { return parked_.load(); });
}

void GlWorker::suspend() {
  std::unique_lock lock(mutex_);
  if (stage_ != Stage::kRunning || thread_id_ == runtime::this_thread_id()) return;
  suspending_ = true;
  changed_.notify_all();
  if (changed_.wait_for(lock, std::chrono::seconds(1), [&] { return !has_thread_; })) thread_.join();
}

void GlWorker::retire(bool may_wait) noexcept {
  catch_status([&] { shut_down(Stage::kRetiring, may_wait); });
}

void GlWorker::shut_down(Stage stage, bool wait) {
  constexpr std::chrono::seconds kMaxWait(10);
  std::unique_lock lock(mutex_);
  stage_ = std::max(stage_, stage);
  wake_thread();
  if (wait && thread_id_ != runtime::this_thread_id())
    changed_.wait_for(lock, kMaxWait, [&] { return stage_ == Stage::kEnded; });
}

GlWorker::Caller GlWorker::caller() const {
  const void* current = system_->current_context();
  if (current == nullptr) return Caller::kHasNoContext;
  return current == shared_context_ && gl_.version().at_least(32, 30) ? Caller::kHasSharedContext
                                                                      : Caller::kHasOtherContext;
}

GlFence GlWorker::fence_callers_work() {
  const Caller kind = caller();
  if (kind == Caller::kHasSharedContext) return adopt_fence(gl_.flushed_fence());
  if (kind == Caller::kHasOtherContext)
    gl_.version().at_least(32, 30) ? gl_.sleep_until_idle() : gl_.Finish();
  return nullptr;
}

GlFence GlWorker::adopt_fence(GLsync fence) {
  require(fence != nullptr, CL_OUT_OF_RESOURCES);
  return {fence, [self = shared_from_this()](GLsync old) {
            self->post_cleanup([old, destroy = self->gl_.DeleteSync] { destroy(old); });
          }};
}

}  // namespace backstall::opencl::gl_sharing
