#include "platform/linux/private_descriptors.hpp"

#include <linux/close_range.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>

#include "platform/background_thread.hpp"
#include "platform/caller_state.hpp"
#include "platform/linux/signals.hpp"
#include "platform/linux/thread_count.hpp"

namespace backstall::platform {
namespace {

enum class ThreadRole { kOrdinary, kShortLivedHelper, kLongLivedHelper };
constinit thread_local ThreadRole own_role = ThreadRole::kOrdinary;
constinit thread_local bool owns_its_table = false;

std::atomic<bool> is_in_another_program{false};

void become_helper(ThreadRole role) {
  own_role = role;
  // Unlike unshare, this copies none of the program's descriptors, and containers allow it. It needs
  // Linux 5.9.
  owns_its_table = syscall(SYS_close_range, 0U, ~0U, CLOSE_RANGE_UNSHARE) == 0;
}

struct Request {
  const std::function<void()>& work;
  std::exception_ptr exception;
  int error = 0;

  void serve() noexcept {
    try {
      work();
    } catch (const std::exception&) {
      exception = std::current_exception();
    }
    error = errno;
  }
};

class LongLivedHelper {
 public:
  explicit LongLivedHelper(LongLivedHelper* parents) : parents_(parents) {}

  void start(void (*on_start)()) {
    const std::lock_guard turn(turn_);
    if (thread_) return;
    stopping_ = false;
    thread_ = BackgroundThread("backstall-files", [this, on_start] {
      become_helper(ThreadRole::kLongLivedHelper);
      on_start();
      serve();
    });
  }

  void stop() {
    const std::lock_guard turn(turn_);
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  // False if the helper is not running.
  bool submit(Request& request) {
    const std::lock_guard turn(turn_);
    if (!thread_) return false;
    std::unique_lock lock(mutex_);
    request_ = &request;
    changed_.notify_all();
    changed_.wait(lock, [this] { return request_ == nullptr; });
    return true;
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return request_ != nullptr || stopping_; });
      if (stopping_) return;
      request_->serve();
      request_ = nullptr;
      changed_.notify_all();
    }
  }

  [[maybe_unused]] LongLivedHelper* parents_;  // Kept reachable after a fork, for leak checkers.
  std::mutex turn_;                            // Held for a whole request, start or stop.
  std::mutex mutex_;
  std::condition_variable changed_;
  Request* request_ = nullptr;
  bool stopping_ = false;
  BackgroundThread thread_;
};

// Never destroyed, as programs call GPU APIs from their exit handlers.
std::atomic<LongLivedHelper*> long_lived_helper{nullptr};
std::atomic<LongLivedHelper*> parents_helper{nullptr};

bool run_on_short_lived_helper(Request& request) {
  // A single thread has nobody to race with, and ThreadSanitizer ends a forked child that starts a thread.
  if (is_only_thread()) return false;
  try {
    BackgroundThread("backstall-files", [&request] {
      become_helper(ThreadRole::kShortLivedHelper);
      request.serve();
    }).join();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

void avoid_programs_descriptors() { is_in_another_program = true; }

void with_private_descriptors(const std::function<void()>& work) {
  if (!is_in_another_program || own_role != ThreadRole::kOrdinary) return work();
  const NoCancellation no_cancellation;
  // Many programs call exit from a signal handler, and our exit handlers need the helper too.
  const SignalsBlocked blocked;
  Request request{work};
  LongLivedHelper* long_lived = long_lived_helper;
  if ((long_lived == nullptr || !long_lived->submit(request)) && !run_on_short_lived_helper(request))
    return work();
  if (request.exception) std::rethrow_exception(request.exception);
  errno = request.error;
}

bool has_private_descriptors() { return owns_its_table; }
bool is_short_lived_helper() { return own_role == ThreadRole::kShortLivedHelper; }

void start_long_lived_helper(void (*on_start)()) {
  if (long_lived_helper == nullptr) long_lived_helper = new LongLivedHelper(parents_helper);
  long_lived_helper.load()->start(on_start);
}

void stop_long_lived_helper() {
  if (LongLivedHelper* long_lived = long_lived_helper) long_lived->stop();
}

void forget_descriptor_helper() {
  if (LongLivedHelper* parents = long_lived_helper.exchange(nullptr)) parents_helper = parents;
}

}  // namespace backstall::platform
