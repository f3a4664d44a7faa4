// Backstall's own threads inside the program.

#pragma once

#include <functional>
#include <memory>

#include "platform/clock.hpp"

namespace backstall::platform {

// A thread that never receives the interruptions that are meant for the program, such as Ctrl-C. Unlike
// std::thread, it keeps its allocations reachable from this object. A leak checker therefore finds no leak in
// a forked child, where the thread does not exist.
class BackgroundThread {
 public:
  BackgroundThread() = default;
  // Throws std::system_error if the system refuses another thread.
  BackgroundThread(const char* name, std::function<void()> body);
  BackgroundThread(BackgroundThread&&) noexcept = default;
  BackgroundThread& operator=(BackgroundThread&& other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  ~BackgroundThread() { join(); }

  explicit operator bool() const { return state_ != nullptr; }

  // If the thread calls this on itself, it is detached instead. On a system where a thread's start can be
  // held up for good, both joins drop a body that has not begun.
  void join();
  // False if the thread still runs after `limit`, or is the calling thread.
  bool join_within(Nanos limit);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace backstall::platform
