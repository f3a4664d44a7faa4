// The state that all fixes share: what the driver has been given, and which of it has ended. StateLayer keeps
// it up to date. No fix touches an object that has no state here.

#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "backends/opencl/api/table.hpp"
#include "backends/opencl/state/counted_queues.hpp"
#include "backends/opencl/state/object_states.hpp"
#include "backends/opencl/state/reclaim.hpp"
#include "policies/use_tracking.hpp"
#include "runtime/host_ranges.hpp"
#include "runtime/objects/object_table.hpp"
#include "runtime/per_process.hpp"

namespace backstall::opencl {

// Where an event stands in its queue. It is only a hint, as the driver may have reused the handle since, and
// as it is written without the lock.
struct EventHint {
  std::atomic<cl_command_queue> queue{nullptr};
  std::atomic<std::uint64_t> command{0};

  void set(cl_command_queue its_queue, std::uint64_t its_command) {
    queue.store(its_queue, std::memory_order_relaxed);
    command.store(its_command, std::memory_order_relaxed);
  }
};

// The state that belongs to no one object. StateTracker's lock guards it.
struct ProcessState {
  EventHint& hint_for(cl_event event) {
    return hints[(reinterpret_cast<std::uintptr_t>(event) * 0x9e3779b97f4a7c15ULL) >> 52];
  }
  // The queue's first `commands` have ended.
  void note_completed(const std::shared_ptr<QueueState>& queue, std::uint64_t commands);
  // Call it after a command was enqueued, or the queue was released.
  void update_busy_queues(const std::shared_ptr<QueueState>& queue);

  std::unordered_map<cl_device_id, DeviceState> devices;
  std::unordered_set<cl_event> unset_user_events;
  // Host memory that is mapped, shared, or behind an object made with CL_MEM_USE_HOST_PTR.
  runtime::HostRanges driver_memory;
  std::array<EventHint, 4096> hints{};
  policies::UseTracking use_tracking;
  CountedQueues counted_queues;
  std::atomic<std::size_t> busy_queue_count{0};  // It may be read without the lock.
  std::uint64_t live_bytes = 0;
};

// Holds StateTracker's lock, which is the object table's. Never call the driver while it lives.
struct LockedState {
  // These three give null for an object that is not tracked.
  [[nodiscard]] std::shared_ptr<ContextState> context(cl_context handle) const {
    return shared<ContextState>(handle);
  }
  [[nodiscard]] std::shared_ptr<QueueState> queue(cl_command_queue handle) const {
    return shared<QueueState>(handle);
  }
  [[nodiscard]] MemoryState* memory(cl_mem handle) const { return objects.find<MemoryState>(handle); }

  ProcessState& process;
  runtime::ObjectTable::Locked objects;

 private:
  template <class State>
  [[nodiscard]] std::shared_ptr<State> shared(const void* handle) const {
    const auto* found = objects.find<std::shared_ptr<State>>(handle);
    return found != nullptr ? *found : nullptr;
  }
};

// Unless they say otherwise, its functions must be called without the lock. The first use in a process
// allocates, and so may throw.
class StateTracker {
 public:
  // What other layers know.
  struct Dependencies {
    runtime::ObjectTable& objects;
    // A kernel's current arguments, read as memory handles. Nothing if the kernel is unknown.
    std::function<std::optional<std::span<const cl_mem>>(cl_kernel)> kernel_arguments;
    // Whether calls can reach the driver without passing through the layers. The first function repeats the
    // last answer and may be called with the lock held. The second looks again.
    std::function<bool()> has_unseen_calls;
    std::function<bool()> look_for_unseen_calls;
    // Told whether kernels' arguments are needed, with the lock held. It may be empty.
    std::function<void(bool)> want_kernel_arguments;
  };

  explicit StateTracker(Dependencies dependencies) : dependencies_(std::move(dependencies)) {}

  [[nodiscard]] LockedState lock() const { return {shared_->state, objects().lock()}; }
  [[nodiscard]] runtime::ObjectTable& objects() const { return dependencies_.objects; }

  [[nodiscard]] std::optional<std::span<const cl_mem>> arguments_of(cl_kernel kernel) const {
    return dependencies_.kernel_arguments(kernel);
  }
  [[nodiscard]] bool has_unseen_calls() const { return dependencies_.has_unseen_calls(); }
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  bool look_for_unseen_calls() const { return dependencies_.look_for_unseen_calls(); }

  // The table below StateLayer, which sets it. Calls through it are not tracked.
  [[nodiscard]] const api::Table& driver() const { return driver_; }
  void set_driver(const api::Table& driver) { driver_ = driver; }

  // The state of a queue whose next command need only be counted, or null. It takes no lock and does not
  // throw.
  [[nodiscard, gnu::always_inline]] QueueState* counted_queue(cl_command_queue handle) const {
    if (!shared_.exists() || !shared_->state.use_tracking.is_paused()) return nullptr;
    return shared_->state.counted_queues.find(handle);
  }
  // Call it after the driver has accepted such a command. It does not throw.
  [[gnu::always_inline]] void count_untracked_command(QueueState& queue, std::uint64_t signature,
                                                      const cl_event* event) const {
    const std::uint64_t command = queue.count_command(signature, /*is_gl_interop=*/false);
    if (event != nullptr) shared_->state.hint_for(*event).set(queue.handle, command);
    if (!queue.is_in_busy_queues) add_to_busy_queues(queue);
  }
  // Call this after a command that was tracked in full, and the next when a memory object is made or
  // released.
  void count_tracked_command(const LockedState& state, QueueState& queue) const;
  void resume_use_tracking(const LockedState& state) const;
  // Uses stay tracked while `holds_releases()` is true, as an object's first use must end those releases. The
  // function is called with the lock held. Set it only while the layer stack is being built.
  void set_release_holder(std::function<bool()> holds_releases) {
    holds_releases_ = std::move(holds_releases);
  }

  // Why a fix may not wait or hold back work of its own accord right now; null if it may.
  [[nodiscard]] const char* reason_to_pass_through() const;
  // Whether a wait for the context's work might never end. It is true of a context that is not tracked.
  [[nodiscard]] bool has_unpredictable_work(cl_context context) const;

  // The program can enqueue or allocate where the layers do not see it, as through an extension's function.
  // These three may be called with the lock held.
  [[nodiscard]] bool has_untracked_uses() const { return shared_->has_untracked_uses; }
  void note_untracked_uses() const { shared_->has_untracked_uses = true; }
  void set_unset_user_events(std::size_t count) const { shared_->has_unset_user_events = count > 0; }

  // False if no release can block now, as no queue is busy or no device's releases are known to block. It
  // spares most releases a look under the lock.
  [[nodiscard]] bool release_may_block() const {
    return shared_->has_blocking_releases && shared_->state.busy_queue_count > 0;
  }
  // Call it whenever more is known of a device's releases. It may be called with the lock held.
  void note_release_behavior(const DeviceState& device) const {
    if (device.releases.blocks() == Verdict::kYes) shared_->has_blocking_releases = true;
  }

  // The activity counter rises with every command and wait, which wakes the driver threads that sleep on it.
  // It starts to count once a thread has asked for it.
  [[gnu::always_inline]] void announce_activity() const {
    if (has_activity_watchers()) raise_activity();
  }
  [[nodiscard, gnu::always_inline]] bool has_activity_watchers() const {
    return shared_.exists() && shared_->has_activity_watchers.load(std::memory_order_relaxed);
  }
  [[nodiscard]] std::uint32_t activity() const;
  void sleep_until_activity(std::uint32_t seen, Nanos limit) const;

  // Add callbacks only while the layer stack is being built, from the lowest fix up.
  void add_reclaim_callback(ReclaimCallback callback) { reclaim_callbacks_.push_back(std::move(callback)); }
  bool reclaim(cl_context context, ReclaimReason reason) const;  // NOLINT(modernize-use-nodiscard)

  // Flushes the queues that the events came from, as waiting for them would. False if that is not possible
  // for all of them, or if they are not all of one context.
  bool flush_queues_of(std::span<const cl_event> events) const;  // NOLINT(modernize-use-nodiscard)

 private:
  struct Shared {
    ProcessState state;
    std::atomic<bool> has_unset_user_events{false};
    std::atomic<bool> has_untracked_uses{false};
    std::atomic<bool> has_blocking_releases{false};
    std::atomic<bool> has_activity_watchers{false};
    std::atomic<std::uint32_t> activity{0};
    std::atomic<std::uint32_t> activity_sleepers{0};
  };

  void add_to_busy_queues(const QueueState& queue) const;
  void raise_activity() const;

  Dependencies dependencies_;
  api::Table driver_;
  std::function<bool()> holds_releases_;
  std::vector<ReclaimCallback> reclaim_callbacks_;
  runtime::PerProcess<Shared> shared_;
};

}  // namespace backstall::opencl
