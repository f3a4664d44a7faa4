// Keeps Backstall's own errors and allocations from affecting the program in whose process it runs.

#pragma once

#include <atomic>
#include <exception>
#include <string_view>

#include "platform/caller_state.hpp"
#include "runtime/per_process.hpp"

namespace backstall::runtime {

inline std::atomic<bool> internal_error{false};

// After an error of our own, what we know of the program's objects may be wrong. So the recorder stops and
// the fixes pass calls through.
inline bool disabled() { return internal_error.load(std::memory_order_relaxed); }

// Puts the error's text, and the place that caught it, into the log and the recording.
void report_error(const std::exception& error, const char* file, int line) noexcept;
// `report_error` passes the text to `handler`, which writes it into the recording.
void set_error_handler(void (*handler)(std::string_view text));

// Runs Backstall's own work on a thread of the program's. It preserves the thread's last system error, is not
// a cancellation point, and lets no exception reach the program. Returns false if `work` threw.
template <class Work>
bool catch_all(Work&& work, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  const platform::SavedErrorState saved;
  const platform::NoCancellation no_cancellation;
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    internal_error = true;
    report_error(error, file, line);
    return false;
  }
}

// For memory that is never freed and that nothing else points to, which a leak checker would blame on the
// program.
void keep_reachable(const void* memory) noexcept;

}  // namespace backstall::runtime
