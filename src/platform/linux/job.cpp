#include "platform/job.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>

#include "platform/thread.hpp"

namespace backstall::platform {
namespace {

using Sorted = SignalWitness::Sorted;

bool is_stop_signal(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

// Not one that this process was started to ignore, as by nohup.
bool asks_to_end(int signal) {
  struct sigaction action {};
  return (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) &&
         sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN;
}

// What the system says about this process's own children, writes and CPU time.
bool concerns_launcher(const CaughtSignal& signal) {
  return signal.sender == getpid() ||
         (signal.code > 0 && (signal.number == SIGCHLD || signal.number == SIGXCPU));
}

// The system drops a pending stop signal when SIGCONT comes, and the other way round. It may have done so in
// the witness and not here.
bool is_cancelled(const Sorted& earlier, std::span<const Sorted> later) {
  return std::ranges::any_of(later, [first = earlier.signal.number](const Sorted& each) {
    const int second = each.signal.number;
    return (is_stop_signal(first) && second == SIGCONT) || (first == SIGCONT && is_stop_signal(second));
  });
}

void send_again(int process, const CaughtSignal& signal) {
  if (signal.code != SI_QUEUE) {
    kill(process, signal.number);
    return;
  }
  // Unlike sigqueue, this keeps the sender.
  siginfo_t info{};
  info.si_signo = signal.number;
  info.si_code = SI_QUEUE;
  info.si_pid = signal.sender;
  info.si_uid = signal.user;
  info.si_value = std::bit_cast<sigval>(signal.value);
  syscall(SYS_rt_sigqueueinfo, process, signal.number, &info);
}

void change_mask(int how, int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  pthread_sigmask(how, &one, nullptr);
}

// Returns when this process has been continued.
void stop_by(int signal) {
  const auto before = std::signal(signal, SIG_DFL);
  // Raised while it is blocked, so that it merges with one that is pending.
  std::raise(signal);
  change_mask(SIG_UNBLOCK, signal);
  change_mask(SIG_BLOCK, signal);
  std::signal(signal, before);
}

bool move_terminal(int from_group, int to_group) {
  const FileDescriptor terminal = open_to_read("/dev/tty");
  return terminal && tcgetpgrp(terminal.get()) == from_group && tcsetpgrp(terminal.get(), to_group) == 0;
}

}  // namespace

Job::HeldSignals::HeldSignals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before_);
}

void Job::HeldSignals::restore() const { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

Job::Job(const std::string& witness, const std::vector<std::string>& command)
    : witness_(witness, command), wake_(eventfd(0, EFD_CLOEXEC)) {
  if (!wake_) throw std::system_error(errno, std::generic_category(), "cannot watch for signals");
}

Job::~Job() {
  eventfd_write(wake_.get(), 1);
  supervisor_.join();
}

int Job::start(const Launch& launch) {
  witness_.forget_earlier_signals();
  program_id_ = program_.emplace(launch, [this] { held_.restore(); }).id();
  witness_.tell({program_id_});
  try {
    supervisor_ = QuietThread("supervisor", [this] {
      while (supervise()) {
      }
    });
  } catch (const std::system_error&) {
    // The program runs already, so this thread sees it through.
    while (ended_ == 0) supervise();
  }
  return program_id_;
}

// Waits for something to happen, and deals with it. False when it is time to end.
bool Job::supervise() {
  std::array<pollfd, 3> sources{
      {{wake_.get(), POLLIN, 0}, {signals_.descriptor(), POLLIN, 0}, {witness_.descriptor(), POLLIN, 0}}};
  poll(sources.data(), sources.size(), -1);
  handle_signals();
  if (ended_ == 0) follow_program();
  return sources[0].revents == 0;
}

void Job::handle_signals() {
  const std::vector<Sorted> all = witness_.sort_signals(signals_);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const CaughtSignal& signal = all[i].signal;
    const bool is_from_witness = signal.sender != 0 && signal.sender == witness_.id();
    if (concerns_launcher(signal) || is_from_witness || is_cancelled(all[i], std::span(all).subspan(i + 1)))
      continue;
    if (asks_to_end(signal.number)) last_request_to_end_ = signal.number;
    if (ended_ == 0) {
      pass_on(all[i]);
    } else if (asks_to_end(signal.number)) {
      interrupted_ = true;
    } else if (is_stop_signal(signal.number)) {
      stop_by(signal.number);
    }
  }
}

// Without us the program would lead the group, and so could not have left it, as `timeout` tries to. Gives
// the group that it has made in that case, or else 0.
int Job::group_meant_to_be_ours() const {
  return getpgrp() == getpid() && getpgid(program_id_) == program_id_ ? program_id_ : 0;
}

void Job::pass_on(const Sorted& sorted) const {
  if (!sorted.reached_group) {
    // What the program sends to its parent is meant for ours.
    const int target = sorted.signal.sender == program_id_ ? getppid() : program_id_;
    if (target != 0) send_again(target, sorted.signal);
  } else if (const int group = group_meant_to_be_ours(); group != 0) {
    kill(-group, sorted.signal.number);
  }
}

void Job::follow_program() {
  const Child::Change change = program_->poll();
  if (change.outcome) {
    // The signal that ended the program may have come here too, and is no request to end what follows.
    for (const Sorted& late : witness_.sort_signals(signals_)) {
      if (asks_to_end(late.signal.number)) last_request_to_end_ = late.signal.number;
    }
    witness_.dismiss();
    if (group_with_terminal_ != 0) move_terminal(group_with_terminal_, getpgrp());
    outcome_ = *change.outcome;
    ended_ = 1;
    wake_all(ended_);
  }
  if (change.stopped_by == 0) return;
  const int group = group_meant_to_be_ours();
  const bool wants_terminal = change.stopped_by == SIGTTIN || change.stopped_by == SIGTTOU;
  if (wants_terminal && group != 0 && move_terminal(getpgrp(), group)) {
    group_with_terminal_ = group;
    kill(-group, SIGCONT);
    return;
  }
  witness_.tell({program_id_, true});
  stop_by(change.stopped_by);
  witness_.tell({program_id_, false});
}

std::optional<Outcome> Job::wait_for(Nanos limit) {
  for (const Nanos start = monotonic_time(); ended_ == 0;) {
    const Nanos left = limit - (monotonic_time() - start);
    if (left <= 0) return std::nullopt;
    sleep_on(ended_, 0, left);
  }
  return outcome_;
}

Outcome Job::wait() {
  while (ended_ == 0) sleep_on(ended_, 0, 3600 * kSecond);
  return outcome_;
}

std::optional<Outcome> Job::run_interruptibly(const std::function<int()>& work) {
  Child worker([&] {
    // Ctrl-Z stops it with the rest of the job. All other signals are for this process to judge.
    change_mask(SIG_UNBLOCK, SIGTSTP);
    return work();
  });
  while (!interrupted_.exchange(false)) {
    if (const std::optional<Outcome> outcome = worker.wait_for(10 * kMillisecond)) return outcome;
  }
  return std::nullopt;
}

}  // namespace backstall::platform
