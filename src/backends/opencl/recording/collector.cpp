#include "backends/opencl/recording/collector.hpp"

#include <cstdlib>
#include <system_error>
#include <unordered_set>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/recording/objects.hpp"
#include "platform/background_thread.hpp"
#include "platform/clock.hpp"
#include "platform/file_helper.hpp"
#include "platform/fork.hpp"
#include "platform/thread.hpp"
#include "platform/wait_on_address.hpp"
#include "policies/backoff.hpp"
#include "runtime/recorder/recorder_thread.hpp"
#include "runtime/threads.hpp"
#include "settings/debug_log.hpp"
#include "settings/settings.hpp"

namespace backstall::opencl::recording {
namespace {

// Bounds what the driver holds for our sake.
constexpr std::size_t kMaxPending = 8192;

struct Collector {
  std::mutex mutex;
  std::vector<TimedCommand> incoming;
  std::atomic<std::size_t> count{0};
  std::atomic<platform::ThreadId> turn{0};
  std::vector<TimedCommand> pending;  // Belongs to the thread whose turn it is.
};

// The right to call the driver about our events. It is no lock: a thread that cannot get it goes on without.
class Turn {
 public:
  Turn(Collector& collector, Nanos patience) : collector_(collector) {
    // A release of ours can run one of the program's callbacks.
    if (collector.turn == runtime::this_thread_id()) return;
    const Nanos deadline = platform::monotonic_time() + patience;
    while (true) {
      platform::ThreadId nobody = 0;
      held_ = collector.turn.compare_exchange_strong(nobody, runtime::this_thread_id());
      if (held_ || platform::monotonic_time() >= deadline) return;
      platform::sleep_for(20 * kMicrosecond);
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (held_) collector_.turn = 0;
  }
  explicit operator bool() const { return held_; }

 private:
  Collector& collector_;
  bool held_ = false;
};

void write_timing(const TimedCommand& command, cl_int status) {
  runtime::ThreadLog* log = runtime::ThreadLog::current();
  if (log == nullptr) return;
  const auto stamp = [&](cl_profiling_info name) {
    return status == CL_COMPLETE ? api::info<cl_ulong>(driver.clGetEventProfilingInfo, name, command.event)
                                 : 0;
  };
  const trace::Timing timing{{},
                             command.command,
                             status,
                             stamp(CL_PROFILING_COMMAND_QUEUED),
                             stamp(CL_PROFILING_COMMAND_START),
                             stamp(CL_PROFILING_COMMAND_END)};
  if (timing.start != 0 && timing.end >= timing.start)
    command.history->learn(static_cast<Nanos>(timing.end - timing.start));
  log->write(timing);
  if (log->depth == 0) log->writer.drop_full_extents();
}

enum class Thoroughness { kUpToFirstPending, kEveryEvent };

void collect(Collector& collector, Thoroughness thoroughness) {
  {
    const std::lock_guard lock(collector.mutex);
    collector.pending.insert(collector.pending.end(), collector.incoming.begin(), collector.incoming.end());
    collector.incoming.clear();
  }
  std::unordered_set<trace::Id> busy_queues;
  collector.count -= std::erase_if(collector.pending, [&](const TimedCommand& command) {
    if (busy_queues.contains(command.queue)) return false;
    const cl_int status = api::execution_status(driver, command.event);
    if (status > CL_COMPLETE) {
      if (thoroughness == Thoroughness::kUpToFirstPending) busy_queues.insert(command.queue);
      return false;
    }
    write_timing(command, status);
    driver.clReleaseEvent(command.event);
    return true;
  });
}

struct EventCollector final : runtime::Collector {
  bool collect() override {
    auto& collector = runtime::per_process<recording::Collector>();
    if (const Turn turn(collector, 0); turn && runtime::recorder_is_active())
      recording::collect(collector, Thoroughness::kUpToFirstPending);
    return collector.count > 0;
  }
  void finish() override {
    auto& collector = runtime::per_process<recording::Collector>();
    // A signal handler that calls exit may have interrupted this very thread while it held the lock.
    const auto is_free = [&] { return std::unique_lock(collector.mutex, std::try_to_lock).owns_lock(); };
    if (policies::sleep_until({.give_up_after = 100 * kMillisecond}, is_free).ended)
      with_events_settled(nullptr, [](cl_uint) {});
  }
} event_collector;

}  // namespace

void add_event_collector() { runtime::add_collector(event_collector); }

bool collector_has_room() {
  const auto& collector = runtime::per_process<Collector>();
  return runtime::recorder_is_active() && collector.count < kMaxPending;
}

void collect_later(const TimedCommand& command) {
  auto& collector = runtime::per_process<Collector>();
  runtime::resume_recorder_thread();
  const std::lock_guard lock(collector.mutex);
  collector.incoming.push_back(command);
  ++collector.count;
}

void with_events_settled(cl_event event, const std::function<void(cl_uint)>& query) {
  auto& collector = runtime::per_process<Collector>();
  // In a callback, the collector may be waiting for a lock of the driver's that this thread holds.
  const Turn turn(collector, runtime::inside_callback() ? 2 * kMillisecond : 500 * kMillisecond);
  cl_uint held = 0;
  if (turn) {
    // Nor may a callback ask about other events.
    if (!runtime::inside_callback())
      runtime::catch_all([&] { collect(collector, Thoroughness::kEveryEvent); });
    const std::lock_guard lock(collector.mutex);
    held = static_cast<cl_uint>(std::ranges::count(collector.pending, event, &TimedCommand::event) +
                                std::ranges::count(collector.incoming, event, &TimedCommand::event));
  }
  query(held);
}

}  // namespace backstall::opencl::recording
