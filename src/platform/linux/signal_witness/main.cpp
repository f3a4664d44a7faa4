// The signal witness: a process beside the launcher and its program that reports the signals which reach them
// all. A stopped launcher can do nothing, so the witness also keeps the two stopped or running together.

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>
#include <utility>
#include <vector>

#include "platform/linux/descriptors.hpp"
#include "platform/linux/witness_protocol.hpp"
#include "platform/process_tree.hpp"

namespace backstall::platform {
namespace {

constexpr int kSocket = STDIN_FILENO;
constexpr int kPollMilliseconds = 100;

bool is_stopped(int process) {
  const std::optional<ProcessImage> image = image_of(static_cast<std::uint32_t>(process));
  return image && image->stopped;
}

class Witness {
 public:
  void run() {
    while (true) {
      std::array<pollfd, 2> sources{{{kSocket, POLLIN, 0}, {signals_.descriptor(), POLLIN, 0}}};
      if (poll(sources.data(), sources.size(), kPollMilliseconds) == 0) keep_in_step();
      if (sources[0].revents != 0 && recv(kSocket, &latest_, sizeof latest_, 0) <= 0) return;
      report_signals();
      if (sources[0].revents != 0) report({});
    }
  }

 private:
  static void report(const CaughtSignal& signal) { send(kSocket, &signal, sizeof signal, MSG_NOSIGNAL); }

  void report_signals() {
    for (std::vector<CaughtSignal> caught; !(caught = signals_.read_pending()).empty();) {
      for (const CaughtSignal& signal : caught) report(signal);
      launcher_was_stopped_ = false;
    }
  }

  void keep_in_step() {
    const bool launcher_is_stopped = latest_.program != 0 && is_stopped(launcher_);
    // A stop of the whole group takes a moment to reach everyone, so one check is not enough.
    if (!std::exchange(launcher_was_stopped_, launcher_is_stopped) || !launcher_is_stopped) return;
    if (is_stopped(latest_.program)) {
      latest_.follows_program = true;
    } else if (latest_.follows_program) {
      kill(launcher_, SIGCONT);
    } else {
      // The launcher got SIGSTOP, which it cannot pass on.
      kill(latest_.program, SIGSTOP);
      if (!is_stopped(launcher_)) kill(latest_.program, SIGCONT);
    }
  }

  int launcher_ = getppid();
  SignalReader signals_;
  WitnessQuestion latest_;
  bool launcher_was_stopped_ = false;
};

}  // namespace
}  // namespace backstall::platform

// It is started with all signals blocked.
int main() {
  backstall::platform::close_inherited_descriptors({backstall::platform::kSocket});
  backstall::platform::Witness().run();
}
