#include "backends/opencl/fixes/transfers/staging_judge.hpp"

#include "backends/opencl/state/fence.hpp"
#include "policies/thread_pool.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::fixes {
namespace {

constexpr const char* kDoesNotPay = "staging was not found to be faster for these transfers";

}  // namespace

policies::StagingPolicy& StagingJudge::policy_of(const LockedState& /*state*/,
                                                 const DeviceState& device) const {
  const auto [entry, is_new] = policies_->try_emplace(&device);
  if (is_new && device.calibration) entry->second.set_calibration(*device.calibration);
  return entry->second;
}

bool StagingJudge::is_forced(const policies::TransferKind& kind) const {
  return options_.forced && kind.bytes >= policies::kMinBytesStagedAtOnce;
}

bool StagingJudge::is_worth_measuring(const DeviceState& device) const {
  // If the kernels run on the host's cores too, a single copying thread gains nothing.
  static const bool kHasCores = policies::ThreadPool::suitable_size() > 1;
  return options_.forced || device.identity.is_gpu || kHasCores ||
         options_.status().skip("the device shares its few cores with the copying threads");
}

bool StagingJudge::needs_rates(const DeviceState& device, const policies::TransferKind& kind) const {
  return !options_.forced && kind.bytes >= policies::kMinBytesStagedAtOnce &&
         !policy_of(tracker_.lock(), device).rates(kind.to_device);
}

void StagingJudge::set_rates(const DeviceState& device, bool to_device,
                             const policies::TransferRates& rates) const {
  policy_of(tracker_.lock(), device).set_rates(to_device, rates);
}

policies::GainMeter::Step StagingJudge::next_step(const DeviceState& device,
                                                  const policies::TransferKind& kind,
                                                  std::uint64_t probe_bytes) const {
  if (is_forced(kind)) return {.acts = true};
  const LockedState state = tracker_.lock();
  policies::GainMeter& meter = policy_of(state, device).call_meter(kind);
  if (!meter.pays()) options_.status().skip(kDoesNotPay);
  return meter.next(static_cast<double>(kind.bytes),
                    static_cast<double>(meter.pays() ? probe_bytes : kind.bytes));
}

void StagingJudge::add(const DeviceState& device, const policies::TransferKind& kind, bool staged,
                       const policies::WorkSample& sample) const noexcept {
  if (is_forced(kind)) return;
  runtime::catch_all([&] { policy_of(tracker_.lock(), device).call_meter(kind).add(staged, sample); });
}

bool StagingJudge::should_stage_cycle(const DeviceState& device, const policies::TransferKind& kind) const {
  if (is_forced(kind)) return true;
  const LockedState state = tracker_.lock();
  policies::CycleMeter& meter = policy_of(state, device).cycle_meter(kind);
  return policies::acts_or_skips(meter, options_.status(), kDoesNotPay);
}

bool StagingJudge::becomes_idle_in_time(const ContextState& context, const DeviceState& device,
                                        const policies::TransferKind& kind) const {
  constexpr const char* kIsBusy = "the call might not have waited for the work before it";
  runtime::FixStatus& status = options_.status();
  Nanos limit = 0;
  {
    const LockedState state = tracker_.lock();
    if (context.has_unpredictable_work || tracker_.has_untracked_uses())
      return status.skip("the program has work whose end Backstall cannot foresee");
    if (context.busy_queues.empty()) return true;
    policies::StagingPolicy& policy = policy_of(state, device);
    if (!policy.idle_checks(kind).should_try()) return status.skip(kIsBusy);
    limit = policy.plain_time(kind);
  }
  const bool is_idle = Fence::behind_all_work(tracker_, context)
                           .sleep_until_passed({.min_sleep = 25 * kMicrosecond, .give_up_after = limit});
  policy_of(tracker_.lock(), device).idle_checks(kind).add_attempt(is_idle);
  return is_idle || status.skip(kIsBusy);
}

}  // namespace backstall::opencl::fixes
