// The launcher's end of the signal witness; witness_protocol.hpp says what the witness is for.

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "platform/linux/child.hpp"
#include "platform/linux/witness_protocol.hpp"

namespace backstall::platform {

// Tells for each of the launcher's signals whether the whole process group got it.
class SignalWitness {
 public:
  struct Classified {
    CaughtSignal signal;
    bool reached_group;
  };

  // Signals must be blocked. The witness shows `command` as its arguments, so that a `pkill -f` which finds
  // the launcher and the program finds it too. If it cannot start, only the terminal's signals count as the
  // group's.
  SignalWitness(const std::filesystem::path& executable, const std::vector<std::string>& command);

  [[nodiscard]] int id() const { return id_; }
  // Readable when the witness has caught a signal; -1 without a witness.
  [[nodiscard]] int descriptor() const { return descriptor_of(socket_); }

  // Forgets what the witness has caught so far, as a program that starts now has not got it.
  void forget_earlier_signals();
  void tell(const WitnessQuestion& question);
  // Takes the pending signals from `reader`, in order.
  std::vector<Classified> classify_signals(const SignalReader& reader);
  void stop();

 private:
  struct Witnessed {
    CaughtSignal signal;
    std::optional<Nanos> unmatched_since;
  };

  void ask();
  void gather(const SignalReader& reader, std::vector<CaughtSignal>& caught);
  [[nodiscard]] bool was_witnessed(const CaughtSignal& signal) const;

  File socket_;
  std::optional<Child> process_;
  int id_ = 0;
  WitnessQuestion question_;
  std::vector<Witnessed> witnessed_;
};

}  // namespace backstall::platform
