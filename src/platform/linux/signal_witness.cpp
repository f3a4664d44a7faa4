#include "platform/linux/signal_witness.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "platform/clock.hpp"

namespace backstall::platform {
namespace {

// Several of one real-time signal are all delivered. Several of any other merge while they are pending.
bool is_real_time(const CaughtSignal& signal) { return signal.number >= SIGRTMIN; }

bool comes_from_terminal(const CaughtSignal& signal) {
  constexpr std::array kTerminalSignals{SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH};
  return signal.code == SI_KERNEL && std::ranges::count(kTerminalSignals, signal.number) > 0;
}

}  // namespace

SignalWitness::SignalWitness(const std::filesystem::path& executable,
                             const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = file_from(ends[0]);
  const File its_end = file_from(ends[1]);
  // The witness's name lacks the folder, so that a `pkill -f backstall` finds the launcher alone.
  Launch launch{{executable.filename().string()}};
  launch.file = executable;
  launch.arguments.insert(launch.arguments.end(), command.begin(), command.end());
  try {
    id_ = process_.emplace(launch, [&] { dup2(descriptor_of(its_end), STDIN_FILENO); }).id();
  } catch (const LaunchError&) {
    stop();
  }
}

void SignalWitness::stop() {
  socket_ = File();
  process_.reset();
}

void SignalWitness::ask() {
  constexpr int kTimeoutMilliseconds = 50;
  if (!socket_) return;
  if (send(descriptor_of(socket_), &question_, sizeof question_, MSG_NOSIGNAL) < 0) return stop();
  for (CaughtSignal signal;; witnessed_.push_back({signal})) {
    pollfd answer{descriptor_of(socket_), POLLIN, 0};
    // The witness may have been stopped with the group, and only the launcher continued.
    while (poll(&answer, 1, kTimeoutMilliseconds) <= 0) kill(id_, SIGCONT);
    if (recv(descriptor_of(socket_), &signal, sizeof signal, 0) <= 0) return stop();
    if (signal.number == 0) return;
  }
}

void SignalWitness::forget_earlier_signals() {
  ask();
  witnessed_.clear();
}

void SignalWitness::tell(const WitnessQuestion& question) {
  question_ = question;
  ask();
}

bool SignalWitness::was_witnessed(const CaughtSignal& signal) const {
  return comes_from_terminal(signal) || std::ranges::count(witnessed_, signal, &Witnessed::signal) > 0;
}

// The system signals a group's newest members first, so by the time that the launcher asks, the witness has
// every signal that went to the group.
void SignalWitness::gather(const SignalReader& reader, std::vector<CaughtSignal>& caught) {
  // A flood of signals must not keep the first from being passed on.
  constexpr int kMaxRounds = 8;
  for (int round = 0; round < kMaxRounds; ++round) {
    const std::vector<CaughtSignal> more = reader.read_pending();
    if (more.empty() && round > 0) return;
    caught.insert(caught.end(), more.begin(), more.end());
    ask();
  }
}

std::vector<SignalWitness::Classified> SignalWitness::classify_signals(const SignalReader& reader) {
  // systemd and Slurm signal a job's processes one after the other, so the copies can come apart in time.
  constexpr Nanos kMaxLag = 5 * kMillisecond;
  constexpr Nanos kMaxLead = 100 * kMillisecond;
  std::erase_if(witnessed_, [now = monotonic_time()](const Witnessed& each) {
    return each.unmatched_since && now - *each.unmatched_since > kMaxLead;
  });
  std::vector<CaughtSignal> caught;
  gather(reader, caught);
  const auto may_yet_be_witnessed = [&](const CaughtSignal& signal) {
    return signal.code == SI_USER && !is_real_time(signal) && !was_witnessed(signal);
  };
  if (socket_ && std::ranges::any_of(caught, may_yet_be_witnessed)) {
    sleep_for(kMaxLag);
    gather(reader, caught);
  }

  std::vector<Classified> classified;
  for (const CaughtSignal& signal : caught) {
    classified.push_back({signal, was_witnessed(signal)});
    const auto copy = std::ranges::find(witnessed_, signal, &Witnessed::signal);
    if (is_real_time(signal) && copy != witnessed_.end()) witnessed_.erase(copy);
  }
  std::erase_if(witnessed_, [&](const Witnessed& each) {
    return !is_real_time(each.signal) && std::ranges::count(caught, each.signal) > 0;
  });
  for (Witnessed& each : witnessed_) each.unmatched_since = each.unmatched_since.value_or(monotonic_time());
  return classified;
}

}  // namespace backstall::platform
