// Probes for what a program can observe of its own process, other than an API's results. Without Backstall,
// each probe gives the same answer in every run. linux/ and windows/ have each system's form of them.

#pragma once

#include <array>
#include <memory>

#include "scenario_io.hpp"

namespace scenario {

// Enough calls to make the recorder grow its file several times.
inline constexpr std::size_t kManyRounds = 20'000;

inline unsigned bits_of(std::span<const bool> flags) {
  unsigned bits = 0;
  for (std::size_t i = 0; i < flags.size(); ++i) bits |= flags[i] ? 1U << i : 0;
  return bits;
}

// A bit for each part of the thread's state that `calls` changed: errno, the rounding mode and the
// floating-point errors; on Linux dlerror's text, the signal mask and the cancellation state; on Windows the
// last error, the error mode and the priority.
unsigned thread_state_changed_by(const std::function<void()>& calls);

// Runs `work` on a thread with a cancellation pending. Returns true if the thread was cancelled only after
// the work. On Windows, an asynchronous procedure call stands for the cancellation.
bool is_cancelled_only_after(const std::function<void()>& work);

// Reads into a new mapping, and then doubles the mapping with mremap. Returns false if that fails.
// On Windows, returns whether the mapping is still one writable region.
bool can_remap_after(std::size_t size, const std::function<void(std::span<char>)>& read_into);

// Sends the process a real-time signal, or on Windows raises an exception, and returns how often its handler
// ran.
int deliveries_of_a_signal();

// POSIX promises the lowest free descriptor, and programs that reopen a standard stream rely on that. This
// opens files while another thread runs `calls`, and returns how many got another number. Windows has no form
// of it.
int unexpected_descriptors_beside(const std::function<void()>& calls);

// How many descriptors lead to ordinary files. On Windows, how many handles a child would inherit.
int open_file_count();

// While the result lives, this thread is interrupted about once a millisecond: by a signal, or on Windows by
// being suspended.
std::shared_ptr<void> start_interruptions();

std::vector<std::string_view> ways_to_end();
// Ends the process with status 0, in one of those ways. For "return" it does nothing.
void end_by(std::string_view way);

// Loads the library. Returns null if it or the function is missing.
void* function_of_library(const char* library, const char* name);

bool input_has_ended();

}  // namespace scenario
