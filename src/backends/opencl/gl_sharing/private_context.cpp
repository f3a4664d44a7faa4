#include "backends/opencl/gl_sharing/private_context.hpp"

#include <algorithm>

#include "policies/backoff.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {

PrivateContext::PrivateContext(const GlAddress& address)
    : shared_context_(address.context),
      system_(open_window_system(address)),
      gl_([this](const char* name) { return system_->find(name); }) {}

std::shared_ptr<PrivateContext> PrivateContext::start(const GlAddress& address) {
  auto context = std::make_shared<PrivateContext>(address);
  const cl_int status = outcome_of([&] {
    context->run([&] {
      // So that the threads which GL starts count as the driver's.
      const runtime::DriverCallScope inside(api::id_of(api::Function::clCreateContext));
      context->system_->enter();
      require(context->gl_.version().at_least(32, 31), CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
      context->packer_.emplace(context->gl_);
    });
    context->system_->on_display_closing([weak = context->weak_from_this()] {
      if (const auto alive = weak.lock()) alive->end_at(Stage::kAbandoned, true);
    });
  });
  if (status != CL_SUCCESS) context->retire(true);
  succeed(status);
  ++runtime::status_of(Fix::kSharing).threads;
  return context;
}

void PrivateContext::wake_thread() {
  suspending_ = false;
  changed_.notify_all();
  if (has_thread_ || stage_ == Stage::kEnded) return;
  runtime::watch_this_thread();
  worker_ = platform::QuietThread("backstall-gl", [self = shared_from_this()] { self->serve(); });
  has_thread_ = true;
}

// False if there is something to do after all.
bool PrivateContext::leave_thread() {
  if (!parked_.exchange(true)) system_->set_current(false);
  const std::lock_guard lock(mutex_);
  if (!suspending_) return false;
  thread_ = 0;
  has_thread_ = false;
  changed_.notify_all();
  return true;
}

void PrivateContext::serve() {
  runtime::mark_own_thread();
  thread_ = runtime::this_thread_id();
  bool suspended = false;
  outcome_of([&] {
    std::vector<Task> tasks;
    for (Nanos last_progress = 0;;) {
      const Next step = fetch(tasks, platform::monotonic_time() - last_progress);
      suspended = step == Next::kSuspend && leave_thread();
      if (suspended || step == Next::kEnd) return;
      if (parked_.exchange(false)) system_->set_current(true);
      const std::size_t before = tasks.size();
      for (Task& task : tasks) {
        bool done = true;
        outcome_of([&] { done = task(); });
        if (done) task = nullptr;
      }
      std::erase(tasks, nullptr);
      if (tasks.size() != before || tasks.empty()) last_progress = platform::monotonic_time();
      if (parks_) {
        system_->set_current(false);
        parked_ = true;
      }
    }
  });
  if (suspended) return;
  if (parked_) system_->set_current(true);
  packer_.reset();
  system_->leave();
  const std::lock_guard lock(mutex_);
  stage_ = Stage::kEnded;
  changed_.notify_all();
}

PrivateContext::Next PrivateContext::fetch(std::vector<Task>& tasks, Nanos idle) {
  std::unique_lock lock(mutex_);
  if (incoming_.empty() && !tasks.empty()) {
    // Event callbacks would spare us the polling, but wake late and spin on some drivers.
    changed_.wait_for(lock,
                      std::chrono::nanoseconds(std::clamp(idle / 32, 30 * kMicrosecond, 2 * kMillisecond)));
  } else {
    changed_.wait(lock, [&] { return !incoming_.empty() || stage_ != Stage::kServing || suspending_; });
  }
  if (incoming_.empty() && (stage_ == Stage::kAbandoned || (stage_ == Stage::kRetiring && tasks.empty()))) {
    stage_ = Stage::kAbandoned;
    return Next::kEnd;
  }
  std::ranges::move(incoming_, std::back_inserter(tasks));
  incoming_.clear();
  return suspending_ && tasks.empty() ? Next::kSuspend : Next::kWork;
}

void PrivateContext::run(const std::function<void()>& work) {
  // The program's callbacks can run on this thread, when it completes an event.
  if (thread_ == runtime::this_thread_id()) return work();
  cl_int status = CL_SUCCESS;
  const auto done = std::make_shared<std::atomic<std::uint32_t>>(0);
  post([&, done] {
    status = outcome_of(work);
    *done = 1;
    platform::wake_all(*done);
    return true;
  });
  while (*done == 0) platform::sleep_on(*done, 0, kSecond);
  succeed(status);
}

void PrivateContext::post(Task task) {
  const std::lock_guard lock(mutex_);
  require(stage_ < Stage::kAbandoned, CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
  wake_thread();
  incoming_.push_back(std::move(task));
}

void PrivateContext::tidy_later(std::function<void()> work) noexcept {
  constexpr std::size_t kMaxWaiting = 64;
  outcome_of([&] {
    const std::lock_guard lock(mutex_);
    if (stage_ >= Stage::kAbandoned) return;
    incoming_.emplace_back([work = std::move(work)] { return work(), true; });
    if (incoming_.size() >= kMaxWaiting) wake_thread();
  });
}

void PrivateContext::park() {
  parks_ = true;
  if (parked_) return;
  post([] { return true; });
  if (thread_ != runtime::this_thread_id())
    policies::sleep_until({.give_up_after = kSecond}, [&] { return parked_.load(); });
}

void PrivateContext::suspend() {
  std::unique_lock lock(mutex_);
  if (stage_ != Stage::kServing || thread_ == runtime::this_thread_id()) return;
  suspending_ = true;
  changed_.notify_all();
  if (changed_.wait_for(lock, std::chrono::seconds(1), [&] { return !has_thread_; })) worker_.join();
}

void PrivateContext::retire(bool may_wait) noexcept {
  outcome_of([&] { end_at(Stage::kRetiring, may_wait); });
}

void PrivateContext::end_at(Stage stage, bool wait) {
  constexpr std::chrono::seconds kPatience(10);
  std::unique_lock lock(mutex_);
  stage_ = std::max(stage_, stage);
  wake_thread();
  if (wait && thread_ != runtime::this_thread_id())
    changed_.wait_for(lock, kPatience, [&] { return stage_ == Stage::kEnded; });
}

PrivateContext::Caller PrivateContext::caller() const {
  const void* current = system_->current_context();
  if (current == nullptr) return Caller::kHasNoContext;
  return current == shared_context_ && gl_.version().at_least(32, 30) ? Caller::kHasTheSharedOne
                                                                      : Caller::kHasAnother;
}

GlFence PrivateContext::fence_callers_work() {
  const Caller kind = caller();
  if (kind == Caller::kHasTheSharedOne) return own(gl_.flushed_fence());
  if (kind == Caller::kHasAnother) gl_.version().at_least(32, 30) ? gl_.sleep_until_idle() : gl_.Finish();
  return nullptr;
}

GlFence PrivateContext::own(GLsync fence) {
  require(fence != nullptr, CL_OUT_OF_RESOURCES);
  return {fence, [self = shared_from_this()](GLsync old) {
            self->tidy_later([old, destroy = self->gl_.DeleteSync] { destroy(old); });
          }};
}

}  // namespace backstall::opencl::gl_sharing
