#include "cli/launch/recycler_thread.hpp"

#include <system_error>

#include "platform/wait_on_address.hpp"
#include "settings/debug_log.hpp"

namespace backstall::cli {

// After a failure the program runs on, and the spool grows up to its size limit.
RecyclerThread::RecyclerThread(trace::SpoolRecycler& recycler, platform::RunClock clock) {
  const auto log_failure = [](const std::exception& error) {
    log_line({"old calls are no longer dropped: ", error.what()});
  };
  try {
    thread_ = platform::BackgroundThread("recycler", [this, &recycler, clock, log_failure] {
      try {
        while (stopping_ == 0 && recycler.recycle(clock.now()))
          platform::sleep_on(stopping_, 0, 10 * kMillisecond);
      } catch (const std::exception& error) {
        log_failure(error);
      }
    });
  } catch (const std::system_error& error) {
    log_failure(error);
  }
}

RecyclerThread::~RecyclerThread() {
  stopping_ = 1;
  platform::wake_all(stopping_);
  thread_.join();
}

}  // namespace backstall::cli
