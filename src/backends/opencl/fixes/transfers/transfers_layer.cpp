#include "backends/opencl/fixes/transfers/transfers_layer.hpp"

#include <utility>

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/device/staging.hpp"
#include "backends/opencl/fixes/transfers/staging_trial.hpp"
#include "platform/clock.hpp"
#include "policies/backoff.hpp"
#include "policies/staged_copy.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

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

}  // namespace

auto TransfersLayer::candidate_for(cl_command_queue handle, const api::Transfer& transfer) const
    -> std::optional<Candidate> {
  const LockedState state = tracker_.lock();
  const auto queue = state.queue(handle);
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
  if (obstacle == nullptr) return Candidate{queue, memory->shape, memory->last_uses.empty()};
  options_.status().skip(obstacle);
  return std::nullopt;
}

policies::StagingPolicy& TransfersLayer::policy_for(const LockedState& /*state*/, const DeviceState& device,
                                                    bool to_device) {
  policies::StagingPolicy& policy = (*policies_)[&device].at(to_device ? 1 : 0);
  if (device.calibration && policy.verdict() == Verdict::kUnknown)
    policy.set_calibration(*device.calibration, to_device);
  return policy;
}

Verdict TransfersLayer::verdict_for(const DeviceState& device, bool to_device) {
  if (options_.forced) return Verdict::kYes;
  static const bool kHasCores = policies::ThreadPool::suitable_size() > 1;
  const Verdict verdict = policy_for(tracker_.lock(), device, to_device).verdict();
  if (verdict == Verdict::kNo) options_.status().skip("pinned memory is not much faster on this device");
  // If the kernels run on the host's cores too, a single copying thread gains nothing.
  if (verdict == Verdict::kUnknown && !device.identity.is_gpu && !kHasCores) {
    options_.status().skip("the device shares its few cores with the copying threads");
    return Verdict::kNo;
  }
  return verdict;
}

Verdict TransfersLayer::run_trial(const Candidate& candidate, const api::Transfer& transfer) {
  const DeviceState& measured = *candidate.queue->device;
  const TransferRates rates =
      measure_rates(next(), tracker_.driver(), *candidate.queue, transfer, candidate.shape);
  policy_for(tracker_.lock(), measured, transfer.to_device).set_trial(rates.pageable, rates.pinned);
  return verdict_for(measured, transfer.to_device);
}

// Earlier work may still be filling the source. False if the program's call might fail: it is then passed on,
// so that the driver reports the error.
bool TransfersLayer::wait_for_earlier_work(const QueueState& queue, api::List<cl_event> wait_list) const {
  for (cl_event event : wait_list.span()) {
    if (api::info<cl_context>(next().clGetEventInfo, CL_EVENT_CONTEXT, event) != queue.context->handle)
      return false;
  }
  if (next().clFlush(queue.handle) != CL_SUCCESS) return false;
  if (wait_list.count > 0 && next().clWaitForEvents(wait_list.count, wait_list.items) != CL_SUCCESS)
    return false;
  return next().clFinish(queue.handle) == CL_SUCCESS;
}

bool TransfersLayer::stage(cl_command_queue handle, const api::Transfer& transfer,
                           api::List<cl_event> wait_list, cl_event* event) {
  const std::optional<Candidate> candidate = candidate_for(handle, transfer);
  if (!candidate || !wait_list.well_formed()) return false;
  runtime::FixStatus& status = options_.status();
  if (const char* reason = tracker_.reason_to_pass_through()) return status.skip(reason);
  QueueState& queue = *candidate->queue;
  const Verdict verdict = verdict_for(*queue.device, transfer.to_device);
  if (verdict == Verdict::kNo) return false;
  const StagingLease lease(*resources_);
  if (!lease) return status.skip("another thread's transfer was being staged");

  const HostRegion host = transfer.host(candidate->shape);
  const auto prefault = [&] {
    if (!transfer.to_device) policies::start_prefaulting(lease.threads(status), host);
  };
  // Starting early takes the page faults while the device is still at work.
  if (verdict == Verdict::kYes) prefault();
  if (!wait_for_earlier_work(queue, wait_list)) return false;
  const QueueReservation reservation(tracker_, queue);
  if (!reservation) return status.skip("other threads use the queue");
  if (verdict == Verdict::kUnknown) {
    if (run_trial(*candidate, transfer) != Verdict::kYes) return false;
    prefault();
  }
  const policies::StagingRing ring{
      lease.ring(tracker_.driver(), queue.context->handle, queue.device->handle, status)};
  policies::ThreadPool& threads = lease.threads(status);
  if (ring.memory.empty()) return status.skip("there was no pinned memory to be had");
  threads.wait_until_idle();

  const Nanos start = platform::monotonic_time();
  std::optional<device::StagedEvents> events =
      device::run_staged(next(), handle, transfer, candidate->shape, ring, threads);
  if (!events || next().clFinish(handle) != CL_SUCCESS) return status.skip("the driver refused a piece");
  // The time of an object's first use includes the driver's allocation, so it says nothing of the rate.
  if (!candidate->first_use) {
    const Nanos duration = platform::monotonic_time() - start;
    policy_for(tracker_.lock(), *queue.device, transfer.to_device).add_staged(host.bytes(), duration);
  }
  if (event != nullptr) {
    timestamps_.add(events->first.get(), events->last.get());
    *event = events->last.detach();
  }
  status.count_action();
  return true;
}

template <api::Function F, class... Arguments>
cl_int TransfersLayer::call(const api::Entry<cl_int(Arguments...)>& real, Arguments... arguments) {
  bool staged = false;
  if (api::is_blocking<F>(arguments...)) {
    runtime::catch_all([&] {
      const std::optional<api::Transfer> transfer = api::transfer_of<F>(arguments...);
      staged = transfer && stage(api::queue_of(arguments...), *transfer, api::list_of<cl_event>(arguments...),
                                 api::argument<cl_event*>(arguments...));
    });
  }
  return staged ? CL_SUCCESS : real(arguments...);
}

void TransfersLayer::stop_threads() {
  if (!resources_.exists()) return;
  if (const StagingLease lease(*resources_); lease) lease.stop_threads();
}

bool TransfersLayer::reclaim(cl_context context, ReclaimReason reason) {
  if (reason != ReclaimReason::kReferencesQueried && reason != ReclaimReason::kContextEnds) return false;
  if (!resources_.exists() || runtime::inside_callback()) return false;
  // A staged transfer waits for nothing that this thread does, so the lease comes free soon.
  std::optional<StagingLease> lease;
  policies::sleep_until({.give_up_after = kSecond},
                        [&] { return static_cast<bool>(lease.emplace(*resources_)); });
  return *lease && lease->release_ring(context);
}

TransfersLayer::TransfersLayer(api::Table& top, StateTracker& tracker, FixOptions options)
    : Layer(top),
      tracker_(tracker),
      options_(std::move(options)),
      timestamps_(top, next(), tracker.objects()) {
  api::intercept(top, *this);
  tracker.add_reclaim_callback(
      [this](cl_context context, ReclaimReason reason) { return reclaim(context, reason); });
}

}  // namespace backstall::opencl::fixes
