// How a process ended, and what it used.

#pragma once

#include <cstdint>
#include <string>

#include "base/time.hpp"

namespace backstall::platform {

// A process either exits with a code, or is ended abnormally, as by a crash or by Ctrl-C.
struct Termination {
  int code = 0;  // The exit code, or the system's number for the abnormal end.
  bool is_abnormal = false;
  std::string name;  // The system's name for the abnormal end; empty after an exit.

  bool operator==(const Termination&) const = default;
};

// The exit status that this system's shells would give.
int shell_status(const Termination& termination);

// Whether the process was ended in the way that this system ends one when memory runs out.
bool may_have_run_out_of_memory(const Termination& termination);

// The two figures are 0 where the system did not give them.
struct ProcessResult {
  Termination termination;
  Nanos cpu = 0;  // Includes the children that the process waited for.
  std::uint64_t peak_memory_bytes = 0;
};

}  // namespace backstall::platform
