#pragma once

#include <cstdint>
#include <vector>

#include "platform/file.hpp"

// A signal does not say whether it was sent to one process or to its whole group. So a second process of the
// launcher's group, the witness, reports the signals that it gets too. The two talk over a socket of packets,
// which is the witness's standard input.
namespace backstall::platform {

struct CaughtSignal {
  int number =
      0;  // From the witness, 0 answers a question: all that it had caught by then has been reported.
  int code = 0;
  std::int32_t sender = 0;
  std::uint32_t user = 0;
  std::uint64_t value = 0;

  bool operator==(const CaughtSignal&) const = default;
};

struct WitnessQuestion {
  std::int32_t program = 0;
  // The launcher is about to stop, as the program has.
  bool follows_program = false;
};

// Gives all signals that the process has blocked, and never waits.
class SignalReader {
 public:
  SignalReader();

  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] std::vector<CaughtSignal> read_pending() const;

 private:
  FileDescriptor file_;
};

}  // namespace backstall::platform
