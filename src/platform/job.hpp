#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <optional>

#include "platform/quiet_thread.hpp"
#include "platform/signal_witness.hpp"

namespace backstall::platform {

// A program that this process stands in for, towards the shell and whoever else sends signals. Each signal
// reaches the program once, and this process stops and continues with it. While the object lives, no signal
// but SIGKILL ends this process, and that one ends the program too.
class Job {
 public:
  // `witness` is the executable of the signal witness.
  Job(const std::string& witness, const std::vector<std::string>& command);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  // Kills a program that still runs.
  ~Job();

  // Call it once. Gives the program's process number, or throws LaunchError.
  int start(const Launch& launch);
  Outcome wait();
  std::optional<Outcome> wait_for(Nanos limit);

  // The latest signal that asked the job to end, such as Ctrl-C's; 0 if there was none.
  [[nodiscard]] int last_request_to_end() const { return last_request_to_end_; }
  // Runs `work` in a copy of this process, whose exit code is its result. Nothing if it was interrupted, by a
  // request to end that came after the program's own end.
  std::optional<Outcome> run_interruptibly(const std::function<int()>& work);

 private:
  class HeldSignals {
   public:
    HeldSignals();
    HeldSignals(const HeldSignals&) = delete;
    HeldSignals& operator=(const HeldSignals&) = delete;
    ~HeldSignals() { restore(); }
    void restore() const;

   private:
    sigset_t before_{};
  };

  bool supervise();
  void handle_signals();
  void pass_on(const SignalWitness::Sorted& sorted) const;
  void follow_program();
  [[nodiscard]] int group_meant_to_be_ours() const;

  HeldSignals held_;
  SignalReader signals_;
  SignalWitness witness_;
  FileDescriptor wake_;  // Ends the supervising thread.
  std::optional<Child> program_;
  int program_id_ = 0;
  int group_with_terminal_ = 0;  // The program's own, if we have given it the terminal.
  Outcome outcome_;
  std::atomic<std::uint32_t> ended_{0};
  std::atomic<int> last_request_to_end_{0};
  std::atomic<bool> interrupted_{false};
  QuietThread supervisor_;
};

}  // namespace backstall::platform
