#include "platform/job.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <csignal>
#include <span>

#include "platform/background_thread.hpp"
#include "platform/clock.hpp"
#include "platform/injection.hpp"
#include "platform/linux/signal_witness.hpp"
#include "platform/linux/signals.hpp"
#include "platform/wait_on_address.hpp"

namespace backstall::platform {
namespace {

using Classified = SignalWitness::Classified;

bool is_stop_signal(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

// A signal that this process was started to ignore, as by nohup, does not count.
bool asks_to_end(int signal) {
  struct sigaction action {};
  return (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) &&
         sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN;
}

// Whether the system sent the signal about the launcher's own children, writes or CPU time.
bool concerns_launcher(const CaughtSignal& signal) {
  return signal.sender == getpid() ||
         (signal.code > 0 && (signal.number == SIGCHLD || signal.number == SIGXCPU));
}

// The system drops a pending stop signal when SIGCONT comes, and the other way round. It may have done so in
// the witness and not here.
bool is_cancelled(const Classified& earlier, std::span<const Classified> later) {
  return std::ranges::any_of(later, [first = earlier.signal.number](const Classified& each) {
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
  const File terminal = open_file("/dev/tty", O_RDONLY | O_NONBLOCK);
  return terminal && tcgetpgrp(descriptor_of(terminal)) == from_group &&
         tcsetpgrp(descriptor_of(terminal), to_group) == 0;
}

}  // namespace

// Unlike SignalsBlocked, this also blocks the signals of faults, as anyone may send those to the launcher.
class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { restore(); }

  void restore() const { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

class Job::Supervisor {
 public:
  explicit Supervisor(const std::vector<std::string>& command);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  int start(const Launch& launch);
  std::optional<ProcessResult> wait_for(Nanos limit);
  [[nodiscard]] int last_request_to_end() const { return last_request_to_end_; }
  std::optional<ProcessResult> run_interruptibly(const std::function<int()>& work);

 private:
  bool supervise();
  void handle_signals();
  void pass_on(const Classified& classified) const;
  void follow_program();
  [[nodiscard]] int programs_own_group() const;

  AllSignalsBlocked blocked_;
  SignalReader signals_;
  SignalWitness witness_;
  File wake_;  // An eventfd that ends the thread.
  std::optional<Child> program_;
  int program_id_ = 0;
  int group_with_terminal_ = 0;  // The program's own group, if the launcher has given it the terminal.
  ProcessResult result_;
  std::atomic<std::uint32_t> ended_{0};
  std::atomic<int> last_request_to_end_{0};
  std::atomic<bool> interrupted_{false};
  BackgroundThread thread_;
};

Job::Supervisor::Supervisor(const std::vector<std::string>& command)
    : witness_(injected_library_path().replace_filename("signal-witness"), command),
      wake_(file_from(eventfd(0, EFD_CLOEXEC))) {
  if (!wake_) throw std::system_error(last_error(), "cannot watch for signals");
}

Job::Supervisor::~Supervisor() {
  eventfd_write(descriptor_of(wake_), 1);
  thread_.join();
}

int Job::Supervisor::start(const Launch& launch) {
  witness_.forget_earlier_signals();
  program_id_ = program_.emplace(launch, [this] { blocked_.restore(); }).id();
  witness_.tell({program_id_});
  try {
    thread_ = BackgroundThread("supervisor", [this] {
      while (supervise()) {
      }
    });
  } catch (const std::system_error&) {
    // The program runs already, so this thread supervises it to its end.
    while (ended_ == 0) supervise();
  }
  return program_id_;
}

// Waits for something to happen, and deals with it. False when it is time to end.
bool Job::Supervisor::supervise() {
  std::array<pollfd, 3> sources{{{descriptor_of(wake_), POLLIN, 0},
                                 {signals_.descriptor(), POLLIN, 0},
                                 {witness_.descriptor(), POLLIN, 0}}};
  poll(sources.data(), sources.size(), -1);
  handle_signals();
  if (ended_ == 0) follow_program();
  return sources[0].revents == 0;
}

void Job::Supervisor::handle_signals() {
  const std::vector<Classified> all = witness_.classify_signals(signals_);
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

// Some programs, such as `timeout`, make a process group of their own. Without the launcher they would have
// led the shell's group already, and stayed in it. Returns such a new group, which must be treated as part of
// the launcher's, or else 0.
int Job::Supervisor::programs_own_group() const {
  return getpgrp() == getpid() && getpgid(program_id_) == program_id_ ? program_id_ : 0;
}

void Job::Supervisor::pass_on(const Classified& classified) const {
  if (!classified.reached_group) {
    // What the program sends to its parent is meant for the launcher's parent.
    const int target = classified.signal.sender == program_id_ ? getppid() : program_id_;
    if (target != 0) send_again(target, classified.signal);
  } else if (const int group = programs_own_group(); group != 0) {
    kill(-group, classified.signal.number);
  }
}

void Job::Supervisor::follow_program() {
  const Child::Change change = program_->poll();
  if (change.result) {
    // The signal that ended the program may have come here too, and is no request to end what follows.
    for (const Classified& late : witness_.classify_signals(signals_)) {
      if (asks_to_end(late.signal.number)) last_request_to_end_ = late.signal.number;
    }
    witness_.stop();
    if (group_with_terminal_ != 0) move_terminal(group_with_terminal_, getpgrp());
    result_ = *change.result;
    ended_ = 1;
    wake_all(ended_);
  }
  if (change.stopped_by == 0) return;
  const int group = programs_own_group();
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

std::optional<ProcessResult> Job::Supervisor::wait_for(Nanos limit) {
  for (const Nanos start = monotonic_time(); ended_ == 0;) {
    const Nanos left = limit - (monotonic_time() - start);
    if (left <= 0) return std::nullopt;
    sleep_on(ended_, 0, left);
  }
  return result_;
}

std::optional<ProcessResult> Job::Supervisor::run_interruptibly(const std::function<int()>& work) {
  Child worker([&] {
    // Ctrl-Z stops it with the rest of the job. All other signals are for this process to judge.
    change_mask(SIG_UNBLOCK, SIGTSTP);
    return work();
  });
  while (!interrupted_.exchange(false)) {
    if (std::optional<ProcessResult> result = worker.wait_for(10 * kMillisecond)) return result;
  }
  return std::nullopt;
}

Job::Job(const std::vector<std::string>& command) : supervisor_(std::make_unique<Supervisor>(command)) {}
Job::~Job() = default;

ProcessId Job::start(const Launch& launch) { return static_cast<ProcessId>(supervisor_->start(launch)); }

std::optional<ProcessResult> Job::wait_for(Nanos limit) { return supervisor_->wait_for(limit); }

ProcessResult Job::wait() {
  while (true) {
    if (std::optional<ProcessResult> result = wait_for(3600 * kSecond)) return *std::move(result);
  }
}

std::optional<Termination> Job::last_request_to_end() const {
  const int signal = supervisor_->last_request_to_end();
  return signal != 0 ? std::optional(termination_by(signal)) : std::nullopt;
}

std::optional<ProcessResult> Job::run_interruptibly(const std::function<int()>& work) {
  return supervisor_->run_interruptibly(work);
}

}  // namespace backstall::platform
