// The messages between the launcher and its signal witness.
//
// A signal does not say whether it was sent to one process or to its whole group. So a second process of the
// launcher's group, the witness, reports the signals that it gets too. The two talk over a socket of packets,
// which is the witness's standard input.

#pragma once

#include <cstdint>
#include <vector>

#include "platform/linux/descriptors.hpp"

namespace backstall::platform {

struct CaughtSignal {
  // The witness ends its answer to a question with number 0: it has reported all that it had caught by then.
  int number = 0;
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

// Reads the pending signals that the process has blocked. It never waits.
class SignalReader {
 public:
  SignalReader();

  [[nodiscard]] int descriptor() const { return descriptor_of(file_); }
  [[nodiscard]] std::vector<CaughtSignal> read_pending() const;

 private:
  File file_;
};

}  // namespace backstall::platform
