// Scopes that keep Backstall's work from changing the state of a thread that belongs to the program.
// They are inline, as every intercepted call passes through them.

#pragma once

#include <native_caller_state.hpp>

namespace backstall::platform {

// Restores the thread's last system error, which the program may be about to read.
class SavedErrorState {
 public:
  SavedErrorState() = default;
  SavedErrorState(const SavedErrorState&) = delete;
  SavedErrorState& operator=(const SavedErrorState&) = delete;
  ~SavedErrorState() { native::restore_error_state(saved_); }

 private:
  native::ErrorState saved_ = native::error_state();
};

// Keeps a request to cancel the thread pending, so that it takes effect in the program's own code.
class NoCancellation {
 public:
  NoCancellation() = default;
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { native::restore_cancellation(previous_); }

 private:
  native::CancellationState previous_ = native::disable_cancellation();
};

}  // namespace backstall::platform
