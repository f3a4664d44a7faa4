#include "backends/opencl/fixes/waits/full_queue.hpp"

#include <algorithm>

#include "backends/opencl/device/sleeping_wait.hpp"
#include "backends/opencl/fixes/waits/spin_verdict.hpp"
#include "runtime/fix_status.hpp"

namespace backstall::opencl::fixes {
namespace {

constexpr Nanos kBlockedLaunch = 50 * kMicrosecond;
constexpr std::uint64_t kCommandsBetweenMarkers = 16;
constexpr int kBlockedInARowToStart = 3;
constexpr int kQuickInARowToStop = 512;

// The older marker has enough commands behind it to keep the device busy while we wake up.
struct Congestion {
  cl_context context = nullptr;
  api::Event older;
  api::Event newer;
  std::uint64_t commands_since_marker = 0;
};

struct Congestions {
  std::mutex mutex;
  std::unordered_map<cl_command_queue, Congestion> by_queue;
};

struct Streak {
  int blocked = 0;
  int quick = 0;
  bool congested = false;
};
constinit thread_local Streak streak;

// Taken out of the table, so that no lock is held while the driver is called.
Congestion take_congestion(cl_command_queue queue) {
  auto& congestions = runtime::per_process<Congestions>();
  const std::lock_guard lock(congestions.mutex);
  auto node = congestions.by_queue.extract(queue);
  return node ? std::move(node.mapped()) : Congestion{};
}

void keep_congestion(cl_command_queue queue, Congestion& congestion) {
  auto& congestions = runtime::per_process<Congestions>();
  const std::lock_guard lock(congestions.mutex);
  std::swap(congestions.by_queue[queue], congestion);
}

// Null unless we may sleep in this queue's launches.
cl_context context_if_eligible(cl_command_queue queue) {
  if (reason_to_pass_through() != nullptr) return nullptr;
  const std::lock_guard lock(ledger().mutex);
  const auto book = ledger().queue(queue);
  if (!book || book->context->closed || book->enqueued - book->completed < kCommandsBetweenMarkers)
    return nullptr;
  const Verdict verdict = should_sleep(*book->device);
  const bool eligible =
      verdict == Verdict::kYes || (verdict == Verdict::kUnknown && book->device->identity.is_gpu);
  return eligible ? book->context->handle : nullptr;
}

}  // namespace

LaunchOnFullQueue::LaunchOnFullQueue(cl_command_queue queue) noexcept
    : queue_(queue), start_(platform::monotonic_time()) {
  if (streak.congested || streak.blocked > 0) cpu_before_ = platform::thread_cpu_time();
}

void LaunchOnFullQueue::finish() noexcept {
  const Nanos duration = platform::monotonic_time() - start_;
  const bool blocked = duration >= kBlockedLaunch &&
                       (cpu_before_ < 0 || platform::thread_cpu_time() - cpu_before_ > duration / 3);
  streak.blocked = blocked ? streak.blocked + 1 : 0;
  streak.quick = blocked ? 0 : std::min(streak.quick + 1, kQuickInARowToStop);
  if (streak.congested || streak.blocked >= kBlockedInARowToStart)
    runtime::catch_all([&] { relieve(duration); });
}

void LaunchOnFullQueue::relieve(Nanos duration) {
  Congestion congestion = take_congestion(queue_);
  congestion.context = streak.quick < kQuickInARowToStop ? context_if_eligible(queue_) : nullptr;
  streak.congested = congestion.context != nullptr;
  if (!streak.congested) return;

  if (!congestion.newer || ++congestion.commands_since_marker >= kCommandsBetweenMarkers) {
    congestion.older = std::exchange(congestion.newer, device::flushed_marker(driver, queue_));
    congestion.commands_since_marker = 0;
  }
  if (cl_event guard = congestion.older.get(); guard != nullptr && streak.blocked >= 2) {
    // The limit matters: the queued work may itself be waiting for a later launch.
    const Nanos limit = std::min(128 * duration, std::max(25 * kMillisecond, 24 * duration));
    device::sleep_until_ended(driver, {&guard, 1},
                              {.spin_first = 0, .min_sleep = 6 * duration, .give_up_after = limit});
    runtime::status_of(Fix::kWaits).count_action();
    streak.blocked = 0;
  }
  keep_congestion(queue_, congestion);
}

bool drop_full_queue_markers(cl_context context, ReclaimReason occasion) {
  if (occasion < ReclaimReason::kReferencesCounted) return false;
  std::vector<Congestion> dropped;
  auto& congestions = runtime::per_process<Congestions>();
  const std::lock_guard lock(congestions.mutex);
  for (auto& [queue, congestion] : congestions.by_queue) {
    if (congestion.context == context) dropped.push_back(std::exchange(congestion, {}));
  }
  std::erase_if(congestions.by_queue, [](const auto& entry) { return entry.second.context == nullptr; });
  return !dropped.empty();
}

}  // namespace backstall::opencl::fixes
