#include "platform/background_thread.hpp"

#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <system_error>
#include <utility>

#include "platform/caller_state.hpp"
#include "platform/linux/signals.hpp"
#include "platform/linux/thread_count.hpp"
#include "platform/wait_on_address.hpp"

namespace backstall::platform {

struct BackgroundThread::State {
  static void* run(void* state);

  const char* name = nullptr;
  std::function<void()> body;
  std::shared_ptr<State> threads_reference;  // The thread takes it over as it starts.
  pthread_t handle{};
  std::atomic<std::uint32_t> ended{0};
};

void* BackgroundThread::State::run(void* state) {
  const std::shared_ptr<State> own = std::move(static_cast<State*>(state)->threads_reference);
  pthread_setname_np(pthread_self(), own->name);
  own->body();
  // What the body captured may own this thread's object.
  own->body = nullptr;
  own->ended = 1;
  wake_all(own->ended);
  return nullptr;
}

BackgroundThread::BackgroundThread(const char* name, std::function<void()> body)
    : state_(std::make_shared<State>()) {
  state_->name = name;
  state_->body = std::move(body);
  state_->threads_reference = state_;
  const SignalsBlocked blocked;
  // The last thread to end calls exit. A thread that it started would in turn be the last to end, and would
  // call exit again.
  const int error =
      last_thread_has_ended() ? EAGAIN : pthread_create(&state_->handle, nullptr, State::run, state_.get());
  if (error != 0) {
    state_->threads_reference.reset();
    throw std::system_error(error, std::generic_category(), "cannot start a thread");
  }
}

void BackgroundThread::join() {
  if (!state_) return;
  const NoCancellation no_cancellation;
  if (pthread_equal(state_->handle, pthread_self()) != 0) {
    pthread_detach(state_->handle);
  } else {
    pthread_join(state_->handle, nullptr);
  }
  state_.reset();
}

bool BackgroundThread::join_within(Nanos limit) {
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
