// Blocking signals, and describing the end of a process by a signal.

#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>

#include "platform/termination.hpp"

namespace backstall::platform {

// The termination of a process that `signal` has ended, with a name such as "SIGSEGV".
Termination termination_by(int signal);

// Keeps signals pending on this thread. A thread that is started meanwhile never receives any.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    // A fault whose signal is blocked kills the process, even if the program has a handler for it.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS}) sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &previous_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace backstall::platform
