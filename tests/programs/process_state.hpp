#pragma once

#include <array>
#include <csignal>
#include <ctime>
#include <functional>
#include <string_view>

#include "scenario.hpp"

// What a program can observe of its own process, beside OpenCL's results. Each answer is the same in every
// plain run.
namespace scenario {

// Calls for which a driver needs neither a file, nor a cancellation point, nor a system call that can fail.
void make_quiet_calls(const Session& session, std::size_t rounds);

// A bit for each part of the thread's state that quiet calls changed: errno, dlerror's text, the signal mask,
// the cancellation state, the rounding mode and the floating-point errors.
unsigned thread_state_changed_by_calls(const Session& session, std::size_t rounds);

// Runs `work` on a thread with a cancellation pending. True if that acted only after the work.
bool is_cancelled_only_after(const std::function<void()>& work);

// Reads into a new mapping, and then has mremap double that. False if it refuses.
bool can_remap_after(std::size_t size, const std::function<void(std::span<char>)>& read_into);

// Sends the process a real-time signal, and gives how often its handler ran.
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
// Ends the process with status 0, unless the way is to return.
void end_by(std::string_view way);

}  // namespace scenario
