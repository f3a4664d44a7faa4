// No thread can begin or end while another holds the loader's lock, as one does in DllMain. So joining waits
// only for the thread's body, and not at all for a body that has not begun.

#include "platform/background_thread.hpp"

#include <windows.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <system_error>
#include <utility>

#include "platform/windows/handle.hpp"
#include "platform/windows/own_threads.hpp"
#include "platform/windows/thread_description.hpp"
#include "platform/windows/thread_end.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::platform {

struct BackgroundThread::State {
  static DWORD WINAPI run(void* state);
  bool wait_for_body(DWORD milliseconds);

  std::wstring name;
  std::function<void()> body;
  std::shared_ptr<State> threads_reference;  // The thread takes it over as it starts.
  Handle thread;
  DWORD id = 0;
  std::atomic<bool> is_claimed{false};  // By the thread to run the body, or by a join to drop it.
  Handle body_ended{CreateEventW(nullptr, TRUE, FALSE, nullptr)};
};

DWORD WINAPI BackgroundThread::State::run(void* state) {
  if (const std::shared_ptr<State> own = std::move(static_cast<State*>(state)->threads_reference);
      !own->is_claimed.exchange(true)) {
    SetThreadDescription(GetCurrentThread(), own->name.c_str());
    own->body();
    // What the body captured may own this thread's object.
    own->body = nullptr;
    SetEvent(own->body_ended.get());
  }
  return end_after_other_threads();
}

bool BackgroundThread::State::wait_for_body(DWORD milliseconds) {
  if (!is_claimed.exchange(true)) {
    body = nullptr;
    return true;
  }
  // ExitProcess ends a thread in the middle of its body.
  const std::array ends{body_ended.get(), thread.get()};
  return WaitForMultipleObjects(ends.size(), ends.data(), FALSE, milliseconds) != WAIT_TIMEOUT;
}

BackgroundThread::BackgroundThread(const char* name, std::function<void()> body)
    : state_(std::make_shared<State>()) {
  if (!state_->body_ended) throw std::system_error(last_error(), "cannot start a thread");
  // Nothing would stop the new thread if this one is the program's last.
  if (this_thread_is_ending())
    throw std::system_error(std::make_error_code(std::errc::operation_canceled), "cannot start a thread");
  state_->name = wide(name);
  state_->body = std::move(body);
  state_->threads_reference = state_;
  state_->thread = start_own_thread(State::run, state_.get());
  if (!state_->thread) {
    const std::error_code error = last_error();
    state_->threads_reference.reset();
    throw std::system_error(error, "cannot start a thread");
  }
  state_->id = GetThreadId(state_->thread.get());
}

void BackgroundThread::join() {
  if (state_ && state_->id != GetCurrentThreadId()) state_->wait_for_body(INFINITE);
  state_.reset();
}

bool BackgroundThread::join_within(Nanos limit) {
  if (!state_) return true;
  const Nanos milliseconds = std::clamp<Nanos>((limit + kMillisecond - 1) / kMillisecond, 0, INFINITE - 1);
  if (state_->id == GetCurrentThreadId() || !state_->wait_for_body(static_cast<DWORD>(milliseconds)))
    return false;
  state_.reset();
  return true;
}

}  // namespace backstall::platform
