#include "library/programs/common/progress.hpp"

#include <atomic>
#include <csignal>
#include <memory>

#include "text/progress_bar.hpp"

namespace backstall::programs {
namespace {

std::atomic<int> received_signal{0};

void note_signal(int signal) {
  received_signal = signal;
  std::signal(signal, SIG_DFL);
}

}  // namespace

void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, note_signal) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // Past a limit on file size, let the write fail.
  std::signal(SIGXFSZ, SIG_IGN);
}

void stop_if_interrupted() {
  if (const int signal = received_signal; signal != 0) throw Interrupted{signal};
}

Progress progress_bar(const char* label) {
  return [bar = std::make_shared<ProgressBar>(label)](double done) {
    stop_if_interrupted();
    bar->show(done);
  };
}

}  // namespace backstall::programs
