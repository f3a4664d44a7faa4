#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "backends/opencl/api/transfer.hpp"
#include "backends/opencl/device/identity.hpp"
#include "calibration/device_calibration.hpp"
#include "platform/thread.hpp"
#include "policies/verdict.hpp"
#include "runtime/host_ranges.hpp"
#include "runtime/runtime.hpp"

// What the driver has been given, as far as the fixes need to know it. An object that is not in the books
// is one that no fix touches.
namespace backstall::opencl {

// The table below the ledger. What goes through it stays out of the books.
inline api::Table driver;

using policies::Verdict;

struct DeviceState {
  cl_device_id handle = nullptr;
  device::Identity identity;
  std::optional<DeviceCalibration> cached;

  std::atomic<Verdict> waits_spin{Verdict::kUnknown};
  std::atomic<Verdict> releases_block{Verdict::kUnknown};
  std::atomic<Verdict> releases_wait_for_context{Verdict::kUnknown};
  // A driver may take a copy of a small write and return at once, even if it was told to block.
  std::atomic<std::uint64_t> smallest_write_that_waited{UINT64_MAX};
  std::atomic<int> write_trials{0};
  std::atomic<int> release_trials{0};
  std::atomic<int> blocked_releases{0};
};

struct QueueState;

struct ContextState {
  cl_context handle = nullptr;
  std::uint32_t references = 1;
  // Those of its queues that the program holds and that may have work. There can be thousands of idle ones.
  std::vector<std::shared_ptr<QueueState>> busy_queues;
  bool closed = false;  // The program has released it, though its objects may live on.
  // Its commands may wait for later ones, or for the host.
  bool has_unknowable_work = false;
};

struct QueueState {
  cl_command_queue handle = nullptr;
  std::shared_ptr<ContextState> context;
  DeviceState* device = nullptr;
  bool in_order = true;
  std::uint32_t references = 1;
  std::uint32_t pins = 0;  // While there are any, the last release waits with the last of them.

  std::uint64_t enqueued = 0;
  std::uint64_t completed = 0;  // Known for certain to have ended. More may have.
  std::uint64_t last_work = 0;  // The newest command that is no GL hand-over.
  std::uint64_t signature = 0;  // Of the work enqueued since the last wait.

  std::optional<std::size_t> place_among_busy;

  platform::ThreadId last_thread = 0;
  Nanos last_change_of_thread = 0;
  std::atomic<platform::ThreadId> reserved_by{0};  // Its commands must stay together.

  [[nodiscard]] bool busy() const { return completed < enqueued; }
  [[nodiscard]] bool used_by_other_threads() const;
};

struct Use {
  std::shared_ptr<QueueState> queue;
  std::uint64_t command;

  [[nodiscard]] bool pending() const { return queue->completed < command; }
  [[nodiscard]] bool is_newest_command() const { return queue->enqueued == command; }
};

struct MemoryState {
  std::shared_ptr<ContextState> context;
  api::MemoryShape shape;
  cl_mem_flags flags = 0;
  std::uint64_t bytes = 0;  // 0 for a view.
  std::uint32_t references = 1;
  std::uint32_t mappings = 0;
  const void* host_pointer = nullptr;
  bool on_host_pointer = false;  // Its own, or its parent's.
  // It has a destructor callback, a view, a parent, a host pointer, another API's storage, or uses that we
  // missed.
  bool has_dependents = false;
  std::vector<Use> last_uses;  // One for each queue that has used it.

  [[nodiscard]] bool may_outlive_its_release() const {
    return references == 1 && mappings == 0 && !has_dependents;
  }
};

// Where an event stands in its queue. Only a hint: the handle may have come back since.
struct EventHint {
  cl_event event = nullptr;
  cl_command_queue queue = nullptr;
  std::uint64_t command = 0;
};

// Lock `mutex` around any use, and never across a call to the driver.
struct Ledger {
  [[nodiscard]] std::shared_ptr<QueueState> queue(cl_command_queue handle) const;
  [[nodiscard]] std::shared_ptr<ContextState> context(cl_context handle) const;
  MemoryState* memory(cl_mem handle);
  EventHint& hint_for(cl_event event);
  // The queue's first `commands` have ended.
  void note_completed(const std::shared_ptr<QueueState>& queue, std::uint64_t commands);
  // After a change to the queue's commands or references.
  void update_busy_queues(const std::shared_ptr<QueueState>& queue);

  std::mutex mutex;
  std::unordered_map<cl_device_id, DeviceState> devices;
  std::unordered_map<cl_context, std::shared_ptr<ContextState>> contexts;
  std::unordered_map<cl_command_queue, std::shared_ptr<QueueState>> queues;
  std::unordered_map<cl_mem, MemoryState> memories;
  std::unordered_set<cl_event> unset_user_events;
  runtime::HostRanges driver_memory;  // Mapped, shared, or behind an object made with USE_HOST_PTR.
  std::array<EventHint, 4096> hints{};
  std::size_t busy_queue_count = 0;
  std::uint64_t live_bytes = 0;

  std::atomic<std::uint32_t> unset_user_event_count{0};
  // The program has extension functions that enqueue or allocate past the chain.
  std::atomic<bool> has_untracked_uses{false};
  // Rises with every command and wait, so that a napping driver thread can be woken.
  std::atomic<std::uint32_t> activity{0};
  std::atomic<std::uint32_t> activity_sleepers{0};
};

inline Ledger& ledger() { return runtime::per_process<Ledger>(); }

// Why a fix may not wait or hold back work of its own accord right now; null if it may. The ledger must be
// unlocked.
const char* reason_to_pass_through();

void announce_activity();

// Keeps a queue alive while we use it on our own account, even if another thread releases it.
class PinnedQueue {
 public:
  // With the ledger locked. It must be unlocked by the time that this is destroyed.
  explicit PinnedQueue(std::shared_ptr<QueueState> queue);
  PinnedQueue(PinnedQueue&&) noexcept = default;
  PinnedQueue& operator=(PinnedQueue&&) = delete;
  ~PinnedQueue();

  [[nodiscard]] const std::shared_ptr<QueueState>& book() const { return queue_; }
  // How many commands it had been given when it was pinned.
  [[nodiscard]] std::uint64_t enqueued() const { return enqueued_; }

 private:
  std::shared_ptr<QueueState> queue_;
  std::uint64_t enqueued_;
};

// With the ledger locked. False, with none pinned, if they are too many to visit in every call, or if some
// may have been released unseen.
[[nodiscard]] bool pin_busy_queues(const ContextState& context, std::vector<PinnedQueue>& pinned);

// When a fix must give back what it holds in a context.
enum class ReclaimReason {
  kFirstUse,           // The driver may be about to allocate an object's memory.
  kOutOfMemory,        // A call failed, and will be tried once more.
  kUnknowableWork,     // From now on, waiting for queued work may never end.
  kReferencesCounted,  // The program asks for a count that our objects would raise.
  kQueueEnds,
  kContextEnds,
};

// A null context means all. The result tells whether anything was given back.
using ReclaimCallback = bool (*)(cl_context context, ReclaimReason occasion);
void add_reclaim_callback(ReclaimCallback holder);
bool reclaim(cl_context context, ReclaimReason occasion);

}  // namespace backstall::opencl
