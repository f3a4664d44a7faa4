// Probes for what a program can observe of its own process, other than OpenCL's results. Without Backstall,
// each probe gives the same answer in every run.

#pragma once

#include <array>
#include <csignal>
#include <ctime>
#include <functional>
#include <string_view>

#include "scenario.hpp"

namespace scenario {

// Makes "quiet" OpenCL calls: those for which a driver needs no file, no cancellation point, and no system
// call that can fail.
void make_quiet_calls(const Session& session, std::size_t rounds);

// A bit for each part of the thread's state that quiet calls changed: errno, dlerror's text, the signal mask,
// the cancellation state, the rounding mode and the floating-point errors.
unsigned thread_state_changed_by_calls(const Session& session, std::size_t rounds);

// Runs `work` on a thread with a cancellation pending. Returns true if the thread was cancelled only after
// the work.
bool is_cancelled_only_after(const std::function<void()>& work);

// Reads into a new mapping, and then doubles the mapping with mremap. Returns false if that fails.
bool can_remap_after(std::size_t size, const std::function<void(std::span<char>)>& read_into);

// Sends the process a real-time signal, and returns how often its handler ran.
int deliveries_of_a_signal();

// How many descriptors lead to ordinary files.
int open_file_count();

// While it lives, a signal interrupts this thread's system calls about once a millisecond.
class Interruptions {
 public:
  Interruptions();
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  ~Interruptions() { timer_delete(timer_); }

 private:
  timer_t timer_{};
};

inline constexpr std::array<std::string_view, 6> kWaysToEnd{"return",     "exit",  "exit-in-thread",
                                                            "quick_exit", "_exit", "exec"};
// Ends the process with status 0, in one of kWaysToEnd. For "return" it does nothing.
void end_by(std::string_view way);

}  // namespace scenario
