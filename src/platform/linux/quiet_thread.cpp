#include "platform/quiet_thread.hpp"

#include <sys/single_threaded.h>

#include <system_error>

#include "platform/caller_state.hpp"
#include "platform/library.hpp"
#include "platform/thread.hpp"

namespace backstall::platform {
namespace {

// The count that glibc keeps for debuggers. It is looked up as this code is loaded, as dlsym clears the
// program's dlerror.
const auto* const kGlibcThreadCount =
    static_cast<const unsigned*>(Library::already_loaded("libc.so.6").symbol("__nptl_nthreads"));

bool has_thread_count(unsigned count) {
  return kGlibcThreadCount != nullptr && __atomic_load_n(kGlibcThreadCount, __ATOMIC_ACQUIRE) == count;
}

// The last thread to end calls exit, and glibc no longer counts it then. A thread that it started would in
// turn be the last to end, and would call exit again.
bool last_thread_has_ended() { return has_thread_count(0); }

}  // namespace

bool is_only_thread() { return __libc_single_threaded != 0 || has_thread_count(1); }

struct QuietThread::State {
  const char* name = nullptr;
  std::function<void()> body;
  std::shared_ptr<State> threads_reference;  // The thread takes it over as it starts.
  pthread_t handle{};
  std::atomic<std::uint32_t> ended{0};
};

QuietThread::QuietThread(const char* name, std::function<void()> body) : state_(std::make_shared<State>()) {
  state_->name = name;
  state_->body = std::move(body);
  state_->threads_reference = state_;
  const SignalsBlocked blocked;
  const int error =
      last_thread_has_ended() ? EAGAIN : pthread_create(&state_->handle, nullptr, run, state_.get());
  if (error != 0) {
    state_->threads_reference.reset();
    throw std::system_error(error, std::generic_category(), "cannot start a thread");
  }
}

void* QuietThread::run(void* state) {
  const std::shared_ptr<State> own = std::move(static_cast<State*>(state)->threads_reference);
  pthread_setname_np(pthread_self(), own->name);
  own->body();
  // What the body captured may own this thread's object.
  own->body = nullptr;
  own->ended = 1;
  wake_all(own->ended);
  return nullptr;
}

void QuietThread::join() {
  if (!state_) return;
  const NoCancellation no_cancellation;
  if (pthread_equal(state_->handle, pthread_self()) != 0) {
    pthread_detach(state_->handle);
  } else {
    pthread_join(state_->handle, nullptr);
  }
  state_.reset();
}

bool QuietThread::join_within(Nanos limit) {
  if (!state_) return true;
  if (pthread_equal(state_->handle, pthread_self()) != 0) return false;
  for (const Nanos deadline = monotonic_time() + limit; state_->ended == 0;) {
    const Nanos left = deadline - monotonic_time();
    if (left <= 0) return false;
    sleep_on(state_->ended, 0, left);
  }
  join();
  return true;
}

}  // namespace backstall::platform
