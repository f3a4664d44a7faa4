#include "platform/termination.hpp"

#include <csignal>
#include <cstring>

#include "platform/linux/signals.hpp"

namespace backstall::platform {

Termination termination_by(int signal) {
  const char* name = sigabbrev_np(signal);
  return {signal, true, name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal)};
}

int shell_status(const Termination& termination) {
  return termination.is_abnormal ? 128 + termination.code : termination.code;
}

bool may_have_run_out_of_memory(const Termination& termination) {
  return termination.is_abnormal && termination.code == SIGKILL;
}

}  // namespace backstall::platform
