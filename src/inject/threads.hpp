#pragma once

#include <vector>

#include "api/functions.hpp"
#include "os/thread.hpp"
#include "trace/records.hpp"

// Knows who started each thread, and whether the calling one is inside the driver.
namespace backstall::inject {

using trace::ThreadOrigin;

struct ThreadInfo {
  ThreadOrigin origin = ThreadOrigin::kUnknown;
  api::Function started_in = api::Function::kNone;
  Nanos callback_cpu = 0;
  std::uint32_t yields = 0;
};

ThreadInfo thread_info(os::ThreadId thread);
os::ThreadId this_thread_id();
void mark_own_thread();

// True on the driver's threads too, as the program reaches those only through callbacks.
bool inside_callback();

// False for what a driver calls, on its own threads or inside a call, and for what we call.
bool is_programs_own_call();

// A process ends with its last thread, also after pthread_exit in main. So Backstall's own threads run only
// while a watched one does, which is a thread whose end we are told of. The last of those stops them, and
// they start again when they are needed. Call this before starting one.
void watch_this_thread();
// `stop` returns once one kind of our threads has ended.
void add_own_threads_stop(void (*stop)());
void stop_own_threads();

// `handler` runs on each watched thread as it ends.
void set_thread_exit_handler(void (*handler)());
// `handler` runs in place of sched_yield on the driver's threads.
void set_driver_yield_handler(void (*handler)());
// In a forked child.
void forget_own_thread();

// Spans a call into the driver.
class DriverCallScope {
 public:
  explicit DriverCallScope(api::Function function);
  DriverCallScope(const DriverCallScope&) = delete;
  DriverCallScope& operator=(const DriverCallScope&) = delete;
  ~DriverCallScope();

 private:
  api::Function outer_;
};

// Spans a call that may load drivers, whose first threads start before their imports can be caught.
class DriverStartUpScope {
 public:
  explicit DriverStartUpScope(api::Function function);
  DriverStartUpScope(const DriverStartUpScope&) = delete;
  DriverStartUpScope& operator=(const DriverStartUpScope&) = delete;
  ~DriverStartUpScope();

 private:
  api::Function function_;
  std::vector<os::ThreadId> threads_before_;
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

}  // namespace backstall::inject
