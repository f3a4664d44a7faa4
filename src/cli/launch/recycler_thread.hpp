// Runs a SpoolRecycler beside the program.

#pragma once

#include <atomic>

#include "platform/background_thread.hpp"
#include "platform/clock.hpp"
#include "trace/spool_recycler.hpp"

namespace backstall::cli {

class RecyclerThread {
 public:
  RecyclerThread(trace::SpoolRecycler& recycler, platform::RunClock clock);
  RecyclerThread(const RecyclerThread&) = delete;
  RecyclerThread& operator=(const RecyclerThread&) = delete;
  ~RecyclerThread();

 private:
  std::atomic<std::uint32_t> stopping_{0};
  platform::BackgroundThread thread_;
};

}  // namespace backstall::cli
