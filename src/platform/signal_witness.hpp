#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/process.hpp"
#include "platform/witness_protocol.hpp"

namespace backstall::platform {

// The launcher's end of the witness. It sorts the launcher's signals by whether the whole group got them.
class SignalWitness {
 public:
  struct Sorted {
    CaughtSignal signal;
    bool reached_group;
  };

  // Signals must be blocked. The witness shows `command` as its arguments, so that a `pkill -f` which finds
  // the launcher and the program finds it too. If it cannot start, only the terminal's signals count as the
  // group's.
  SignalWitness(const std::string& executable, const std::vector<std::string>& command);

  [[nodiscard]] int id() const { return id_; }
  // Readable when the witness has caught a signal; -1 without a witness.
  [[nodiscard]] int descriptor() const { return socket_.get(); }

  // Forgets what the witness has caught so far, as a program that starts now has not got it.
  void forget_earlier_signals();
  void tell(const WitnessQuestion& question);
  // The signals that `reader` has, in order.
  std::vector<Sorted> sort_signals(const SignalReader& reader);
  void dismiss();

 private:
  struct Witnessed {
    CaughtSignal signal;
    std::optional<Nanos> unmatched_since;
  };

  void ask();
  void gather(const SignalReader& reader, std::vector<CaughtSignal>& caught);
  [[nodiscard]] bool was_witnessed(const CaughtSignal& signal) const;

  FileDescriptor socket_;
  std::optional<Child> process_;
  int id_ = 0;
  WitnessQuestion question_;
  std::vector<Witnessed> witnessed_;
};

}  // namespace backstall::platform
