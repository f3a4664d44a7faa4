#include "runtime/recorder/recorder_thread.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <stdexcept>
#include <system_error>

#include "platform/background_thread.hpp"
#include "platform/exit.hpp"
#include "platform/file_helper.hpp"
#include "platform/fork.hpp"
#include "platform/wait_on_address.hpp"
#include "runtime/recorder/samples.hpp"
#include "runtime/recorder/thread_log.hpp"
#include "runtime/threads.hpp"
#include "settings/debug_log.hpp"
#include "settings/settings.hpp"

namespace backstall::runtime {
namespace {

constexpr Nanos kCollectEvery = 10 * kMillisecond;
constexpr Nanos kSampleEvery = 50 * kMillisecond;

std::atomic<bool> is_forked_child{false};
std::array<std::atomic<Collector*>, 4> collectors{};

struct RecorderThread {
  std::atomic<bool> started{false};
  std::atomic<bool> shut_down{false};
  std::mutex mutex;  // Held while the thread is started or stopped. Nobody waits for it.
  platform::BackgroundThread thread;
  std::atomic<std::uint32_t> running{0};
  std::atomic<int> exit_handlers{0};
};

template <class Visitor>
void for_each_collector(Visitor&& visit) {
  for (const std::atomic<Collector*>& slot : collectors) {
    if (Collector* collector = slot.load()) visit(*collector);
  }
}

void run_recorder_thread(RecorderThread& recorder) {
  mark_own_thread();
  Nanos next_sample = 0;
  while (recorder.running != 0) {
    bool outstanding = false;
    catch_all([&] {
      auto& process = per_process<ProcessLog>();
      const Nanos now = process.clock.now();
      const bool time_is_up = settings().duration > 0 && now >= settings().duration;
      // Sampling comes first, as the driver may block a collector for as long as it blocks the program.
      if (now >= next_sample || time_is_up) {
        // Sampling allocates, and some allocators are unusable in a child that was forked meanwhile.
        platform::run_without_forks([] { sample_process(); });
        next_sample = now + kSampleEvery;
      }
      platform::run_without_forks([] { per_process<ProcessLog>().file.prepare_extent(); });
      for_each_collector([&](Collector& collector) { outstanding = collector.collect() || outstanding; });
      if (time_is_up) process.file.stop(trace::StopCause::kTimeIsUp);
    });
    platform::sleep_on(recorder.running, 1, outstanding ? kCollectEvery : 2 * kCollectEvery);
  }
}

void stop_recorder_thread() {
  // The driver may block a collector for as long as it blocks a call of the program's.
  constexpr Nanos kMaxJoinTime = 500 * kMillisecond;
  if (!exists_in_process<RecorderThread>()) return;
  auto& recorder = per_process<RecorderThread>();
  const std::unique_lock lock(recorder.mutex, std::try_to_lock);
  if (!lock || recorder.running.exchange(0) == 0) return;
  platform::wake_all(recorder.running);
  recorder.thread.join_within(kMaxJoinTime);
  platform::stop_file_helper();
}

}  // namespace

void add_collector(Collector& collector) {
  for (std::atomic<Collector*>& slot : collectors) {
    Collector* none = nullptr;
    if (slot.compare_exchange_strong(none, &collector)) return;
  }
  throw std::length_error("there are too many collectors");
}

void start_recorder(bool driver_may_be_new) {
  constexpr int kMaxExitHandlers = 32;
  auto& recorder = per_process<RecorderThread>();
  if (recorder.shut_down || (is_forked_child && !recorder.started && !driver_may_be_new)) return;
  const bool is_first = !recorder.started.exchange(true);
  if ((is_first || driver_may_be_new) && recorder.exit_handlers < kMaxExitHandlers &&
      platform::at_exit(shut_down_recorder))
    ++recorder.exit_handlers;
  resume_recorder_thread();
}

bool recorder_is_active() {
  const auto& recorder = per_process<RecorderThread>();
  return recorder.started && !recorder.shut_down;
}

void resume_recorder_thread() {
  auto& recorder = per_process<RecorderThread>();
  if (recorder.running != 0 || !watch_this_thread()) return;
  const std::unique_lock lock(recorder.mutex, std::try_to_lock);
  if (!lock || recorder.running != 0 || recorder.shut_down || !recorder.thread.join_within(0)) return;
  add_own_threads_stop(stop_recorder_thread);
  recorder.running = 1;
  try {
    platform::start_file_helper(mark_own_thread);
    per_process<ProcessLog>().file.hold_open();
    recorder.thread = platform::BackgroundThread("backstall", [&recorder] { run_recorder_thread(recorder); });
  } catch (const std::system_error& error) {
    // Calls are still recorded, and their device times are collected at releases and at exit.
    log_line({"the recorder has no thread of its own: ", error.what()});
  }
}

void shut_down_recorder() noexcept {
  catch_all([] {
    auto& recorder = per_process<RecorderThread>();
    if (!recorder.started) return;
    if (!recorder.shut_down.exchange(true))
      for_each_collector([](Collector& collector) { collector.finish(); });
    sample_process();
    stop_recorder_thread();
  });
}

void forget_parent_recording() {
  ThreadLog::forget();
  is_forked_child = true;
}

}  // namespace backstall::runtime
