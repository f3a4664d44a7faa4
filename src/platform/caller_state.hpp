#pragma once

#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <initializer_list>

// Guards for the state of a thread that belongs to another program.
namespace backstall::platform {

// Keeps errno as the program left it.
class SavedErrno {
 public:
  SavedErrno() = default;
  SavedErrno(const SavedErrno&) = delete;
  SavedErrno& operator=(const SavedErrno&) = delete;
  ~SavedErrno() { errno = value_; }

 private:
  int value_ = errno;
};

// Leaves a pthread_cancel pending, so that it takes effect at a cancellation point of the program's own.
class NoCancellation {
 public:
  NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() {
    if (previous_ != PTHREAD_CANCEL_DISABLE) pthread_setcancelstate(previous_, &previous_);
  }

 private:
  int previous_ = PTHREAD_CANCEL_ENABLE;
};

// Leaves signals pending. A thread that is started meanwhile never takes any.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    // Blocking a fault would kill a program that handles its own.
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
