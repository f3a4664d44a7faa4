#pragma once

#include <pthread.h>

#include <functional>
#include <memory>

#include "platform/clock.hpp"

namespace backstall::platform {

// Whether the calling thread is the process's only one, as it is in a child that has just been forked.
bool is_only_thread();

// A thread that takes no signals, as those are the program's. Unlike std::thread, it keeps what it has
// allocated reachable from this object, so a leak checker finds nothing in a forked child, which lacks the
// thread.
class QuietThread {
 public:
  QuietThread() = default;
  // Throws std::system_error if the system refuses another thread.
  QuietThread(const char* name, std::function<void()> body);
  QuietThread(QuietThread&&) noexcept = default;
  QuietThread& operator=(QuietThread&& other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  ~QuietThread() { join(); }

  explicit operator bool() const { return state_ != nullptr; }

  // On the thread itself, it lets go of the thread instead.
  void join();
  // False if the thread still runs after `limit`, or is the calling one.
  bool join_within(Nanos limit);

 private:
  struct State;
  static void* run(void* state);

  std::shared_ptr<State> state_;
};

}  // namespace backstall::platform
