#include "runtime/threads.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "platform/clock.hpp"
#include "platform/thread_hooks.hpp"
#include "platform/thread_usage.hpp"
#include "runtime/runtime.hpp"

namespace backstall::runtime {
namespace {

struct OwnThread {
  platform::ThreadId id = 0;
  ThreadOrigin origin = ThreadOrigin::kUnknown;
  std::uint32_t checked_at_version = 0;
  trace::FunctionId calling = trace::kNoFunction;
  trace::FunctionId started_in = trace::kNoFunction;
  int callbacks = 0;
  std::uint32_t unreported_yields = 0;
  bool watched = false;
};
constinit thread_local OwnThread self;

struct Registry {
  std::mutex mutex;
  std::unordered_map<platform::ThreadId, ThreadInfo> threads;
  std::atomic<std::uint32_t> version{1};  // Rises when a running thread is found to be the driver's.
  std::array<std::atomic<int>, trace::kMaxFunctions> start_ups_watched{};
};

std::atomic<int> watched_threads{0};
std::array<std::atomic<void (*)()>, 8> own_threads_stops{};
std::atomic<void (*)()> exit_handler{nullptr};
std::atomic<YieldHandler> yield_handler{nullptr};

template <class Change>
void update_own_info(Change&& change) {
  catch_all([&] {
    auto& registry = per_process<Registry>();
    const std::lock_guard lock(registry.mutex);
    change(registry.threads[this_thread_id()]);
  });
}

[[gnu::noinline]] ThreadOrigin look_up_own_origin() {
  catch_all([] {
    const std::uint32_t version = per_process<Registry>().version.load(std::memory_order_relaxed);
    if (std::exchange(self.checked_at_version, version) != version) {
      const ThreadInfo info = thread_info(this_thread_id());
      self.origin = info.origin;
      self.started_in = info.started_in;
    }
  });
  return self.origin;
}

// It is inlined because in a shared library each function that uses `self` pays for a call to find it.
[[gnu::always_inline]] inline ThreadOrigin own_origin() {
  // The main thread's origin stays unknown, so this is on the path of its every call.
  if (self.origin != ThreadOrigin::kUnknown ||
      (exists_in_process<Registry>() &&
       self.checked_at_version == per_process<Registry>().version.load(std::memory_order_relaxed))) {
    return self.origin;
  }
  return look_up_own_origin();
}

void thread_ends(void* /*unused*/) {
  catch_all([] {
    if (auto* handler = exit_handler.load()) handler();
    auto& registry = per_process<Registry>();
    const std::lock_guard lock(registry.mutex);
    registry.threads.erase(this_thread_id());
  });
  self.watched = false;
  if (--watched_threads == 0) stop_own_threads();
}

// Runs on the parent thread. Returns the new thread's origin and the call in which it starts, packed into the
// word that `thread_starts` gets.
std::uint32_t before_thread_start() {
  const bool in_call = self.calling != trace::kNoFunction;
  const bool by_driver = self.callbacks == 0 && (in_call || own_origin() == ThreadOrigin::kDriver);
  const ThreadOrigin origin = by_driver ? ThreadOrigin::kDriver : ThreadOrigin::kProgram;
  return static_cast<std::uint32_t>(origin) << 16 |
         static_cast<std::uint32_t>(in_call ? self.calling : self.started_in);
}

void thread_starts(std::uint32_t inherited) {
  self.origin = static_cast<ThreadOrigin>(inherited >> 16);
  self.started_in =
      self.origin == ThreadOrigin::kDriver ? static_cast<trace::FunctionId>(inherited) : trace::kNoFunction;
  update_own_info([](ThreadInfo& info) { info = {self.origin, self.started_in}; });
  watch_this_thread();
}

bool thread_yields() {
  constexpr std::uint32_t kYieldsPerReport = 256;
  if (own_origin() != ThreadOrigin::kDriver || self.callbacks > 0) return false;
  if (++self.unreported_yields == kYieldsPerReport) {
    update_own_info([](ThreadInfo& info) { info.yields += std::exchange(self.unreported_yields, 0); });
  }
  auto* handler = yield_handler.load(std::memory_order_relaxed);
  bool handled = false;
  if (handler != nullptr) catch_all([&] { handled = handler(self.started_in); });
  return handled;
}

void watch_new_modules() { platform::hook_threads({before_thread_start, thread_starts, thread_yields}); }

}  // namespace

ThreadInfo thread_info(platform::ThreadId thread) {
  auto& registry = per_process<Registry>();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.threads.find(thread);
  return found != registry.threads.end() ? found->second : ThreadInfo{};
}

platform::ThreadId this_thread_id() {
  if (self.id == 0) self.id = platform::current_thread();
  return self.id;
}

void mark_own_thread() {
  self.origin = ThreadOrigin::kBackstall;
  update_own_info([](ThreadInfo& info) { info = {ThreadOrigin::kBackstall}; });
}

bool inside_callback() {
  return self.callbacks > 0 || self.calling != trace::kNoFunction || own_origin() == ThreadOrigin::kDriver;
}

bool is_programs_own_call() {
  if (self.callbacks > 0) return true;
  if (self.calling != trace::kNoFunction) return false;
  const ThreadOrigin origin = own_origin();
  return origin != ThreadOrigin::kDriver && origin != ThreadOrigin::kBackstall;
}

bool watch_this_thread() {
  if (self.watched || self.origin == ThreadOrigin::kBackstall) return true;
  static const platform::ThreadExitHook kExitHook(thread_ends);
  self.watched = kExitHook.arm(&self);
  if (self.watched) ++watched_threads;
  return self.watched;
}

void add_own_threads_stop(void (*stop)()) {
  for (std::atomic<void (*)()>& slot : own_threads_stops) {
    void (*known)() = nullptr;
    if (slot.compare_exchange_strong(known, stop) || known == stop) return;
  }
  throw std::length_error("there are too many kinds of thread");
}

void stop_own_threads() {
  for (const std::atomic<void (*)()>& slot : own_threads_stops) {
    if (auto* stop = slot.load()) catch_all(stop);
  }
}

void set_thread_exit_handler(void (*handler)()) { exit_handler = handler; }
void set_driver_yield_handler(YieldHandler handler) { yield_handler = handler; }

void forget_own_thread() {
  self = {.calling = self.calling, .callbacks = self.callbacks, .watched = self.watched};
  watched_threads = self.watched ? 1 : 0;
}

trace::FunctionId& DriverCallScope::current_driver_call() { return self.calling; }

DriverStartUpScope::DriverStartUpScope(trace::FunctionId function) : function_(function) {
  // Drivers load early, and some programs query their platform in every loop.
  constexpr int kMaxListingsPerFunction = 32;
  catch_all([&] {
    watch_new_modules();
    std::atomic<int>& watched =
        per_process<Registry>().start_ups_watched.at(static_cast<std::size_t>(function));
    if (watched >= kMaxListingsPerFunction) return;
    ++watched;
    threads_before_ = platform::list_threads();
  });
}

DriverStartUpScope::~DriverStartUpScope() {
  catch_all([&] {
    watch_new_modules();
    if (threads_before_.empty()) return;
    auto& registry = per_process<Registry>();
    for (const platform::ThreadId thread : platform::list_threads()) {
      if (std::ranges::find(threads_before_, thread) != threads_before_.end()) continue;
      // A thread that the program started meanwhile has said so, or is about to.
      const std::lock_guard lock(registry.mutex);
      ThreadInfo& info = registry.threads[thread];
      if (info.origin != ThreadOrigin::kUnknown) continue;
      info.origin = ThreadOrigin::kDriver;
      info.started_in = function_;
      ++registry.version;
    }
  });
}

CallbackScope::CallbackScope() : cpu_before_(platform::thread_cpu_time()) { ++self.callbacks; }

CallbackScope::~CallbackScope() {
  if (--self.callbacks > 0) return;
  update_own_info(
      [cpu = platform::thread_cpu_time() - cpu_before_](ThreadInfo& info) { info.callback_cpu += cpu; });
}

}  // namespace backstall::runtime
