// What the fixes know of each device, context, queue and memory object. StateTracker's lock guards all that
// is not atomic.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "backends/opencl/api/transfer.hpp"
#include "backends/opencl/device/identity.hpp"
#include "base/time.hpp"
#include "calibration/device_calibration.hpp"
#include "platform/thread.hpp"
#include "policies/release_behavior.hpp"
#include "policies/verdict.hpp"

namespace backstall::opencl {

using policies::Verdict;

struct DeviceState {
  cl_device_id handle = nullptr;
  device::Identity identity;
  std::optional<DeviceCalibration> calibration;

  std::atomic<Verdict> waits_spin{Verdict::kUnknown};
  // If waits do not spin, only some are measured, until one of them has kept its thread busy.
  std::atomic<std::uint32_t> waits_until_trial{0};
  policies::ReleaseBehavior releases;
  // A driver may take a copy of a small write and return at once, even if it was told to block.
  std::atomic<std::uint64_t> smallest_write_that_waited{UINT64_MAX};
  std::atomic<std::uint32_t> writes_let_through{0};
};

struct QueueState;

struct ContextState {
  cl_context handle = nullptr;
  // The queues that the program holds and that may have work. There can be thousands of idle ones.
  std::vector<std::shared_ptr<QueueState>> busy_queues;
  // Its only device, once it has a queue. Null if it has several.
  DeviceState* only_device = nullptr;
  std::size_t queues = 0;  // That the program holds.
  bool is_held_by_queues_only = false;
  bool released = false;  // The program holds neither it nor a queue of it, though other objects may live on.
  // Its commands may wait for later ones, or for the host, so a wait of ours for them might never end.
  bool has_unpredictable_work = false;
};

// A queue's commands are numbered from 1, in the order that they were enqueued.
struct QueueState {
  cl_command_queue handle = nullptr;
  std::shared_ptr<ContextState> context;
  DeviceState* device = nullptr;
  bool in_order = true;
  bool released = false;   // By the program.
  std::uint32_t pins = 0;  // See PinnedQueue.

  std::atomic<std::uint64_t> enqueued{0};
  std::uint64_t completed = 0;  // Known for certain to have ended. More may have.
  // The newest command that is not an acquire or release of GL objects.
  std::atomic<std::uint64_t> last_work{0};
  std::atomic<std::uint64_t> signature{0};  // A hash of the commands since the last wait.

  std::optional<std::size_t> index_in_busy_queues;
  std::atomic<bool> is_in_busy_queues{false};

  std::atomic<platform::ThreadId> last_thread{0};
  Nanos last_change_of_thread = 0;
  // A thread whose next commands must stay together, as they are the chunks of one transfer.
  std::atomic<platform::ThreadId> reserved_by{0};

  [[nodiscard]] bool busy() const { return completed < enqueued; }
  [[nodiscard]] bool used_by_other_threads() const;

  // Returns the command's number. It needs no lock: if two threads race, only forecasts of waits suffer.
  std::uint64_t count_command(std::uint64_t command_signature, bool is_gl_interop) {
    constexpr auto kRelaxed = std::memory_order_relaxed;
    const std::uint64_t command = ++enqueued;
    if (!is_gl_interop) last_work.store(command, kRelaxed);
    signature.store((signature.load(kRelaxed) ^ command_signature) * 0x100000001b3ULL + 1, kRelaxed);
    return command;
  }
};

// A command that uses a memory object.
struct Use {
  std::shared_ptr<QueueState> queue;
  std::uint64_t command;

  [[nodiscard]] bool pending() const { return queue->completed < command; }
  [[nodiscard]] bool is_newest_command() const { return queue->enqueued == command; }
};

// What queries about an object must answer besides CL_MEM_COPY_HOST_PTR. For a view, only that flag differs.
struct StagedCopyAnswers {
  std::optional<std::size_t> row_pitch;
  std::optional<std::size_t> slice_pitch;
};

struct MemoryState {
  std::shared_ptr<ContextState> context;
  api::MemoryShape shape;
  cl_mem_flags flags = 0;
  std::uint64_t bytes = 0;  // 0 for a view of another object.
  std::uint32_t mappings = 0;
  const void* host_pointer = nullptr;
  bool on_host_pointer = false;  // Its own, or its parent's.
  // It has a destructor callback, a view, a parent, a host pointer, another API's storage, or untracked uses.
  bool has_dependents = false;
  // The program asked for CL_MEM_COPY_HOST_PTR, but a fix made the copy in the driver's place.
  std::optional<StagedCopyAnswers> staged_copy;
  std::vector<Use> last_uses;  // One for each queue that has used it.

  // Whether the program could not tell if the last release were made later.
  [[nodiscard]] bool may_outlive_its_release() const { return mappings == 0 && !has_dependents; }
  // Null if the object was never used.
  [[nodiscard]] DeviceState* device() const {
    return last_uses.empty() ? nullptr : last_uses.front().queue->device;
  }
  [[nodiscard]] policies::PendingWork pending_work() const;
  // Whether the driver will accept this transfer of the object on this queue.
  [[nodiscard]] bool allows(const api::Transfer& transfer, const QueueState& queue) const;
};

}  // namespace backstall::opencl
