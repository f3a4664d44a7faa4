#include "backends/cuda/fixes/transfers/staged_call.hpp"

#include <algorithm>
#include <utility>

#include "platform/pages.hpp"

namespace backstall::cuda::fixes {
namespace {

using Status = EarlierWork::Status;

constexpr const char* kNoPinnedMemory = "there was no pinned memory to be had";
constexpr const char* kSharedStream = "other threads were adding work to the stream";

bool has_gaps(const device::Transfer& transfer) {
  return std::max(transfer.host.extent(), transfer.device_extent()) != transfer.host.bytes();
}

policies::TransferKind kind_of(const PageableCopy& copy) {
  return {copy.transfer.to_device, (has_gaps(copy.transfer) ? 2U : 0U) | (copy.is_async ? 1U : 0U),
          copy.transfer.host.bytes()};
}

}  // namespace

StagedCall::StagedCall(const Dependencies& dependencies, const PageableCopy& copy)
    : with_(dependencies), copy_(copy), kind_(kind_of(copy)), lease_(dependencies.resources) {}

bool StagedCall::stage() {
  if (!lease_) return with_.status.skip("another thread's transfer was being staged");
  device_ = &with_.resources.device(with_.cu, copy_.device);
  if (device_->reaches_pageable_memory) return with_.status.skip("the device works in the host's memory");
  if (!device_->stream_checks.should_try()) return with_.status.skip(kSharedStream);
  events_ = with_.resources.events(with_.cu, copy_.context);
  const bool is_done = choose_way();
  end_prefaulting();
  return is_done;
}

bool StagedCall::choose_way() {
  if (with_.forced) return move_bytes(copy_.transfer, std::nullopt);
  if (!device_->policy.rates(kind_.to_device) && !run_trial()) return false;
  policies::GainMeter& meter = device_->policy.call_meter(kind_);
  if (!meter.pays()) with_.status.skip("staging was not found to be faster for these transfers");
  const bool is_partly_probed = meter.pays() && kind_.bytes >= policies::kMinPartlyProbedBytes;
  const policies::GainMeter::Step step =
      meter.next(static_cast<double>(kind_.bytes),
                 static_cast<double>(is_partly_probed ? policies::kProbeBytes : kind_.bytes));
  if (step.acts) return move_bytes(copy_.transfer, std::nullopt);
  if (is_partly_probed) {
    const auto [staged_part, plain_part] = copy_.transfer.split_off_end(policies::kProbeBytes);
    return move_bytes(staged_part, plain_part);
  }
  // The wait is made apart from the call, so that the time is that of the copy alone.
  if (step.is_measured && wait_for_earlier_work()) plain_copy_.emplace();
  return false;
}

// Earlier work may still be filling the source, or reading the destination. Of the copies from or to pageable
// memory, only an asynchronous upload may return before that work has ended.
bool StagedCall::wait_for_earlier_work() {
  has_waited_ = has_waited_ || has_no_earlier_work(with_.state, copy_.stream);
  if (has_waited_) return true;
  earlier_work_.emplace(with_.next, with_.state, *events_, copy_.stream);
  const bool has_ended = copy_.is_async && kind_.to_device ? wait_before_async_upload()
                                                           : earlier_work_->wait() == Status::kEnded;
  has_waited_ = has_ended && has_stream_to_itself();
  return has_waited_;
}

// Work that another thread enqueues meanwhile holds up each chunk, where the driver's copy would have come
// first.
bool StagedCall::has_stream_to_itself() {
  const OwnCalls permission(with_.state);
  if (!permission || events_->is_abandoned()) return false;
  const bool is_idle = with_.cu.cuStreamQuery(copy_.stream) == CUDA_SUCCESS;
  device_->stream_checks.add_attempt(is_idle);
  return is_idle || with_.status.skip(kSharedStream);
}

// The earlier work may be waiting for something that this thread does next, so each wait here has a limit.
// Until the driver has been seen to wait, the limit is the time that its own copy would take.
bool StagedCall::wait_before_async_upload() {
  constexpr Nanos kMaxWaitInDriversPlace = kSecond;
  const Nanos copy_time = device_->policy.plain_time(kind_);
  policies::RetryBackoff& attempts = device_->policy.idle_checks(kind_);
  const bool driver_waits = uploads().waits(kind_.bytes);
  const bool returns_early = uploads().returns_early(kind_.bytes);
  const bool is_attempt = !driver_waits && attempts.should_try();
  Status status = Status::kUnknown;
  if (driver_waits) {
    status = earlier_work_->wait_at_most(kMaxWaitInDriversPlace, copy_time);
  } else if (is_attempt) {
    status = earlier_work_->wait_at_most(returns_early ? 0 : copy_time, copy_time);
    attempts.add_attempt(status == Status::kEnded);
  } else if (!returns_early) {
    status = earlier_work_->wait_at_most(0, copy_time);
  }
  if (status == Status::kRunning && !returns_early) began_behind_work_ = platform::monotonic_time();
  return status == Status::kEnded ||
         with_.status.skip("the call might not have waited for the work before it");
}

// The copy is timed and ends soon, so a sleep would distort the result.
bool StagedCall::copy_by_driver(const device::Transfer& part) const {
  return part.enqueue(with_.cu, copy_.stream) == CUDA_SUCCESS &&
         EarlierWork(with_.cu, with_.state, *events_, copy_.stream).wait(kMillisecond) == Status::kEnded;
}

// It moves the transfer's first bytes a few times, which changes nothing that the transfer will not
// overwrite.
bool StagedCall::run_trial() {
  if (!wait_for_earlier_work()) return false;
  const OwnCalls permission(with_.state);
  if (!permission || events_->is_abandoned()) return false;
  const RelaxedCaptureMode relaxed(with_.cu);
  const std::span<std::byte> ring = with_.resources.ring(
      with_.cu, std::min<std::uint64_t>(kind_.bytes, policies::kTrialBytes), with_.status);
  if (ring.empty()) return with_.status.skip(kNoPinnedMemory);
  const policies::Chunk chunk =
      policies::split_into_chunks(copy_.transfer.region(), 1, std::min(policies::kTrialBytes, ring.size()))
          .front();
  const device::Transfer part = copy_.transfer.part(chunk.origin, chunk.region);
  if (part.to_device) {
    std::byte* packed = ring.data();
    part.host.for_each_run(0, chunk.bytes, [&](const std::byte* run, std::size_t size) {
      packed = std::copy_n(run, size, packed);
    });
  }
  const auto rate_of = [&](const device::Transfer& tried) {
    return policies::trial_rate(chunk.bytes, [&] { return copy_by_driver(tried); });
  };
  device_->policy.set_rates(kind_.to_device, {rate_of(part), rate_of(part.packed_in(ring.data()))});
  return true;
}

bool StagedCall::move_bytes(const device::Transfer& staged_part,
                            const std::optional<device::Transfer>& plain_part) {
  if (!staged_part.to_device) start_prefaulting(staged_part.host);
  if (!wait_for_earlier_work()) return false;
  // The ring would vanish with its context, so the permission spans the whole copy. A thread that begins a
  // capture or ends a context waits for it, so the copy stops as soon as a new permission is refused.
  const OwnCalls permission(with_.state);
  if (!permission || events_->is_abandoned()) return false;
  const RelaxedCaptureMode relaxed(with_.cu);
  const std::span<std::byte> ring = with_.resources.ring(with_.cu, kind_.bytes, with_.status);
  if (ring.empty()) return with_.status.skip(kNoPinnedMemory);
  const device::StagingTools tools{ring, with_.resources.threads(with_.status), *events_,
                                   [this] { return static_cast<bool>(OwnCalls(with_.state)); }};

  const policies::Stopwatch staged_copy;
  if (!device::run_staged(with_.cu, copy_.stream, staged_part, tools))
    return with_.status.skip("the driver refused a piece, or a capture began");
  add_sample(true, staged_copy.sample(staged_part.host.bytes()));
  if (plain_part) {
    const policies::Stopwatch plain_copy;
    if (!copy_by_driver(*plain_part)) return false;
    add_sample(false, plain_copy.sample(plain_part->host.bytes()));
  }
  with_.status.count_action();
  return true;
}

// A download into new memory spends most of its time on page faults, which the threads can take while the
// device is still at work. Huge pages need far fewer, and are also freed faster.
void StagedCall::start_prefaulting(const HostRegion& destination) {
  // The C library gives a block of this size a mapping of its own.
  constexpr std::uint64_t kMinBytesForHugePages = std::uint64_t{32} << 20;
  const HostRegion& whole = copy_.transfer.host;
  if (whole.bytes() >= kMinBytesForHugePages && whole.extent() == whole.bytes() &&
      platform::mostly_untouched({whole.data(), whole.bytes()}))
    platform::prefer_huge_pages_for_whole_mapping({whole.data(), whole.bytes()});
  // It is set first, as some tasks may have been posted before an exception.
  prefaulting_threads_ = &with_.resources.threads(with_.status);
  if (!policies::start_prefaulting(*prefaulting_threads_, destination)) prefaulting_threads_ = nullptr;
}

// The program may unmap the memory once its call has returned.
void StagedCall::end_prefaulting() {
  if (auto* threads = std::exchange(prefaulting_threads_, nullptr)) threads->wait_until_idle();
}

void StagedCall::add_sample(bool staged, const policies::WorkSample& sample) {
  if (!with_.forced) device_->policy.call_meter(kind_).add(staged, sample);
}

policies::UploadBehavior& StagedCall::uploads() const {
  return device_->uploads.at(has_gaps(copy_.transfer) ? 1 : 0);
}

void StagedCall::learn() {
  if (plain_copy_) add_sample(false, plain_copy_->sample(kind_.bytes));
  if (!began_behind_work_) return;
  const Nanos call_time = platform::monotonic_time() - *began_behind_work_;
  const Status status = earlier_work_->poll();
  if (status == Status::kRunning) uploads().add_early_return(kind_.bytes);
  if (status == Status::kEnded)
    uploads().add_return_after_work(kind_.bytes, call_time, device_->policy.plain_time(kind_));
}

}  // namespace backstall::cuda::fixes
