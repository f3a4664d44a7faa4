#include "backends/opencl/fixes/transfers/staged_transfers.hpp"

#include <algorithm>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/device/chunks.hpp"
#include "backends/opencl/fixes/transfers/staging_trial.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

using policies::kMinPartlyProbedBytes;
using policies::kProbeBytes;

// Keeps other threads' commands from being enqueued between the chunks.
class QueueReservation {
 public:
  QueueReservation(const StateTracker& tracker, QueueState& queue) : queue_(queue) {
    const LockedState state = tracker.lock();
    held_ = !queue.used_by_other_threads();
    if (held_) queue.reserved_by = runtime::this_thread_id();
  }
  QueueReservation(const QueueReservation&) = delete;
  QueueReservation& operator=(const QueueReservation&) = delete;
  ~QueueReservation() {
    if (held_) queue_.reserved_by = 0;
  }
  explicit operator bool() const { return held_; }

 private:
  QueueState& queue_;
  bool held_;
};

// If not, the program's call will fail, and is passed on so that the driver reports the error.
bool are_in_context(const api::Table& cl, api::List<cl_event> events, const ContextState& context) {
  return std::ranges::all_of(events.span(), [&](cl_event event) {
    return api::info<cl_context>(cl.clGetEventInfo, CL_EVENT_CONTEXT, event) == context.handle;
  });
}

}  // namespace

StagedTransfers::StagedTransfers(api::Table& top, const api::Table& next, const StateTracker& tracker,
                                 const FixOptions& options, const StagingJudge& judge,
                                 const runtime::PerProcess<StagingResources>& resources)
    : next_(next),
      tracker_(tracker),
      options_(options),
      judge_(judge),
      resources_(resources),
      timestamps_(top, next, tracker.objects()) {}

auto StagedTransfers::candidate_for(const TransferCall& call) const -> std::optional<Candidate> {
  const api::Transfer& transfer = call.transfer;
  const LockedState state = tracker_.lock();
  const auto queue = state.queue(call.queue);
  const MemoryState* memory = state.memory(transfer.memory);
  if (!queue || memory == nullptr || !memory->allows(transfer, *queue)) return std::nullopt;
  const HostRegion host = transfer.host(memory->shape);
  if (host.bytes() < policies::kMinStagedBytes) return std::nullopt;
  const char* obstacle = nullptr;
  if (!queue->in_order) obstacle = "the queue is out of order";
  if (queue->used_by_other_threads()) obstacle = "other threads use the queue";
  if (queue->context->released) obstacle = "the program has released the context";
  if (memory->on_host_pointer || (memory->flags & CL_MEM_ALLOC_HOST_PTR) != 0)
    obstacle = "the object lives in host memory";
  if (state.process.driver_memory.overlaps(host)) obstacle = "the host memory is the driver's already";
  if (obstacle != nullptr) {
    options_.status().skip(obstacle);
    return std::nullopt;
  }
  const policies::TransferKind kind{transfer.to_device, static_cast<std::uint32_t>(transfer.form),
                                    host.bytes()};
  return Candidate{queue, memory->shape, kind, queue->busy() || tracker_.has_untracked_uses()};
}

// Earlier work may still be filling the source. False if the call must be passed on.
bool StagedTransfers::wait_for_earlier_work(const TransferCall& call, const Candidate& candidate) const {
  // A driver may take a copy of a smaller write, and return at once although it was told to block.
  constexpr std::uint64_t kMinWriteThatWaits = std::uint64_t{8} << 20;
  const QueueState& queue = *candidate.queue;
  if (!are_in_context(next_, call.wait_list, *queue.context)) return false;
  const bool has_earlier_work = candidate.queue_is_busy || call.wait_list.count > 0;
  const bool would_wait =
      call.blocking &&
      (!call.transfer.to_device ||
       candidate.kind.bytes >=
           std::min<std::uint64_t>(kMinWriteThatWaits, queue.device->smallest_write_that_waited));
  if (!would_wait && (has_earlier_work || !call.blocking)) {
    const auto is_complete = [&](cl_event event) {
      return api::execution_status(next_, event) == CL_COMPLETE;
    };
    if (!judge_.becomes_idle_in_time(*queue.context, *queue.device, candidate.kind) ||
        !std::ranges::all_of(call.wait_list.span(), is_complete))
      return false;
  }
  if (!has_earlier_work) return true;
  if (call.wait_list.count > 0 &&
      (next_.clFlush(queue.handle) != CL_SUCCESS ||
       next_.clWaitForEvents(call.wait_list.count, call.wait_list.items) != CL_SUCCESS))
    return false;
  return next_.clFinish(queue.handle) == CL_SUCCESS;
}

bool StagedTransfers::run_trial(const TransferCall& call, const Candidate& candidate) const {
  if (!wait_for_earlier_work(call, candidate)) return false;
  const QueueReservation reservation(tracker_, *candidate.queue);
  if (!reservation) return options_.status().skip("other threads use the queue");
  judge_.set_rates(*candidate.queue->device, call.transfer.to_device,
                   measure_rates(next_, tracker_.driver(), *candidate.queue, call.transfer, candidate.shape));
  return true;
}

bool StagedTransfers::move_bytes(const TransferCall& call, const Candidate& candidate,
                                 const api::Transfer& staged_part,
                                 const std::optional<api::Transfer>& plain_part) {
  QueueState& queue = *candidate.queue;
  runtime::FixStatus& status = options_.status();
  const HostRegion staged_host = staged_part.host(candidate.shape);
  Stager stager(*resources_, tracker_.driver(), status);
  if (!stager.prepare(queue.context->handle, queue.device->handle, staged_host.bytes())) return false;
  if (!staged_part.to_device) stager.prefault(staged_host);
  if (!wait_for_earlier_work(call, candidate)) return false;
  const QueueReservation reservation(tracker_, queue);
  if (!reservation) return status.skip("other threads use the queue");

  const Stopwatch staged_copy;
  std::optional<device::StagedEvents> events = stager.run(next_, call.queue, staged_part, candidate.shape);
  if (!events || next_.clFinish(call.queue) != CL_SUCCESS) return false;
  if (call.blocking) judge_.add(*queue.device, candidate.kind, true, staged_copy.sample(staged_host.bytes()));
  if (plain_part) {
    const Stopwatch plain_copy;
    events->last = api::Event(next_);
    if (plain_part->enqueue(next_, call.queue, true, events->last.receive()) != CL_SUCCESS ||
        next_.clFinish(call.queue) != CL_SUCCESS)
      return false;
    judge_.add(*queue.device, candidate.kind, false,
               plain_copy.sample(plain_part->host(candidate.shape).bytes()));
  }
  if (call.event != nullptr) {
    if (events->last) timestamps_.add(events->first.get(), events->last.get());
    *call.event = (events->last ? events->last : events->first).detach();
  }
  status.count_action();
  return true;
}

bool StagedTransfers::stage_blocking(const TransferCall& call, const Candidate& candidate,
                                     Measurement& measurement) {
  const bool is_partly_probed = candidate.kind.bytes >= kMinPartlyProbedBytes;
  const policies::GainMeter::Step step = judge_.next_step(
      *candidate.queue->device, candidate.kind, is_partly_probed ? kProbeBytes : candidate.kind.bytes);
  if (step.acts) return move_bytes(call, candidate, call.transfer, std::nullopt);
  if (step.is_probe && is_partly_probed) {
    const auto [staged_part, plain_part] = device::split_off_end(call.transfer, candidate.shape, kProbeBytes);
    return move_bytes(call, candidate, staged_part, plain_part);
  }
  // The wait is made apart from the call, so that the time is that of the copy alone.
  if (step.is_measured && wait_for_earlier_work(call, candidate)) measurement.plain_copy.emplace();
  return false;
}

bool StagedTransfers::stage(const TransferCall& call, Measurement& measurement) {
  const std::optional<Candidate> candidate = candidate_for(call);
  if (!candidate || !call.wait_list.well_formed()) return false;
  const DeviceState& device = *candidate->queue->device;
  if (!judge_.is_worth_measuring(device)) return false;
  if (const char* reason = tracker_.reason_to_pass_through()) return options_.status().skip(reason);
  measurement.device = &device;
  measurement.kind = candidate->kind;
  if (!call.blocking) {
    measurement.non_blocking_start = platform::monotonic_time();
    const LockedState state = tracker_.lock();
    if (!prompt_waits_->is_awaited_at_once(candidate->kind.key()))
      return options_.status().skip(
          "the program was not seen to wait at once for its non-blocking transfers");
  }
  if (judge_.needs_rates(device, candidate->kind) && !run_trial(call, *candidate)) return false;
  if (call.blocking) return stage_blocking(call, *candidate, measurement);
  return judge_.should_stage_cycle(device, candidate->kind) &&
         move_bytes(call, *candidate, call.transfer, std::nullopt);
}

void StagedTransfers::learn(const Measurement& measurement) noexcept {
  const policies::TransferKind& kind = measurement.kind;
  if (measurement.plain_copy)
    judge_.add(*measurement.device, kind, false, measurement.plain_copy->sample(kind.bytes));
  if (!measurement.non_blocking_start) return;
  runtime::catch_all([&] {
    const LockedState state = tracker_.lock();
    prompt_waits_->add_transfer(kind.key(), kind.bytes, *measurement.non_blocking_start,
                                platform::monotonic_time());
    has_unawaited_transfers_ = true;
  });
}

void StagedTransfers::end_batch() noexcept {
  runtime::catch_all([this] {
    const LockedState state = tracker_.lock();
    prompt_waits_->add_wait(platform::monotonic_time());
    has_unawaited_transfers_ = false;
  });
}

}  // namespace backstall::opencl::fixes
