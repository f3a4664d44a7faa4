// Knows who started each thread, and whether the calling one is inside the driver.

#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "platform/thread.hpp"
#include "trace/format/functions.hpp"
#include "trace/format/records.hpp"

namespace backstall::runtime {

using trace::ThreadOrigin;

struct ThreadInfo {
  ThreadOrigin origin = ThreadOrigin::kUnknown;
  trace::FunctionId started_in = trace::kNoFunction;
  Nanos callback_cpu = 0;
  std::uint32_t yields = 0;
};

ThreadInfo thread_info(platform::ThreadId thread);
platform::ThreadId this_thread_id();
void mark_own_thread();

// True on the driver's threads too, as the program reaches those only through callbacks.
bool inside_callback();

// False for what a driver calls, on its own threads or inside a call, and for what we call.
bool is_programs_own_call();

// If the main thread ends without ending the process, the process lives until its last thread ends, and
// Backstall's own threads must not keep it alive. So they run only while a watched thread does, which is one
// whose end Backstall is told of. The last watched thread stops them, and they start again when they are
// needed. Call this before starting one of them, and start none if it returns false.
bool watch_this_thread();
// `stop` returns once one kind of our threads has ended.
void add_own_threads_stop(void (*stop)());
void stop_own_threads();

// `handler` runs on each watched thread as it ends.
void set_thread_exit_handler(void (*handler)());
// Runs when a driver's thread is about to yield its core, with the function in which the driver started that
// thread. It returns true if it has paused the thread itself, so that the yield is left out.
using YieldHandler = bool (*)(trace::FunctionId started_in);
void set_driver_yield_handler(YieldHandler handler);
// Call it in a forked child.
void forget_own_thread();

// Spans a call into the driver.
class DriverCallScope {
 public:
  explicit DriverCallScope(trace::FunctionId function)
      : current_(current_driver_call()), outer_(std::exchange(current_, function)) {}
  DriverCallScope(const DriverCallScope&) = delete;
  DriverCallScope& operator=(const DriverCallScope&) = delete;
  ~DriverCallScope() { current_ = outer_; }

 private:
  static trace::FunctionId& current_driver_call();

  trace::FunctionId& current_;
  trace::FunctionId outer_;
};

// Spans a call that may load a driver. That driver's first threads start before it can be hooked, so they are
// found by listing the threads before and after the call.
class DriverStartUpScope {
 public:
  explicit DriverStartUpScope(trace::FunctionId function);
  DriverStartUpScope(const DriverStartUpScope&) = delete;
  DriverStartUpScope& operator=(const DriverStartUpScope&) = delete;
  ~DriverStartUpScope();

 private:
  trace::FunctionId function_;
  std::vector<platform::ThreadId> threads_before_;
};

// Spans one of the program's callbacks.
class CallbackScope {
 public:
  CallbackScope();
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;
  ~CallbackScope();

 private:
  Nanos cpu_before_;
};

}  // namespace backstall::runtime
