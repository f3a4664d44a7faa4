#pragma once

#include <atomic>
#include <exception>
#include <string_view>

#include "os/caller_state.hpp"

// The rules for code that lives in someone else's process.
namespace backstall::inject {

inline std::atomic<bool> internal_error{false};

// After an error of our own, what we know of the program's objects may be wrong. So the recorder stops and
// the fixes pass calls through.
inline bool disabled() { return internal_error.load(std::memory_order_relaxed); }

// Puts the error's text, and the place that caught it, into the log and the recording.
void report_error(const std::exception& error, const char* file, int line) noexcept;
// The recorder's part of that.
void set_error_handler(void (*handler)(std::string_view text));

// Runs our own work on a thread of the program's. It leaves errno as it was, is no cancellation point, and
// lets none of its exceptions reach the program. False if it threw.
template <class Work>
bool catch_all(Work&& work, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  const os::SavedErrno saved;
  const os::NoCancellation no_cancellation;
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    internal_error = true;
    report_error(error, file, line);
    return false;
  }
}

struct ProcessSlot {
  std::atomic<void*> value{nullptr};
  std::atomic<bool> claimed{false};
  ProcessSlot* next = nullptr;
  bool listed = false;

  void* fill(void* (*create)());
};

template <class T>
inline constinit ProcessSlot slot_of;

// The process's one T. It is never destroyed, as programs call OpenCL from their exit handlers.
// A forked child gets a new one: the old one may be locked by a thread that the child does not have.
template <class T>
T& per_process() {
  ProcessSlot& slot = slot_of<T>;
  void* value = slot.value.load(std::memory_order_acquire);
  if (value == nullptr) value = slot.fill([]() -> void* { return new T(); });
  return *static_cast<T*>(value);
}

template <class T>
bool exists_in_process() {
  return slot_of<T>.value.load(std::memory_order_acquire) != nullptr;
}

// For memory that is never freed and that nothing else points to, which a leak checker would blame on the
// program.
void keep_reachable(const void* memory) noexcept;

// In a forked child, before anything else.
void forget_parent_state();

}  // namespace backstall::inject
