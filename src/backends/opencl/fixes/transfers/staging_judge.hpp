// Keeps each device's StagingPolicy, and gives it the rates of pinned and pageable memory to start from.

#pragma once

#include <unordered_map>

#include "backends/opencl/state/fix_options.hpp"
#include "backends/opencl/state/state_tracker.hpp"
#include "policies/staging_policy.hpp"

namespace backstall::opencl::fixes {

// Its functions take the tracker's lock. If the fix is forced, they accept every transfer that is not small.
class StagingJudge {
 public:
  StagingJudge(const StateTracker& tracker, const FixOptions& options)
      : tracker_(tracker), options_(options) {}

  // False if staging cannot pay on the device at all.
  [[nodiscard]] bool is_worth_measuring(const DeviceState& device) const;
  // Whether a trial must measure the rates first, as `doctor` has not.
  [[nodiscard]] bool needs_rates(const DeviceState& device, const policies::TransferKind& kind) const;
  void set_rates(const DeviceState& device, bool to_device, const policies::TransferRates& rates) const;

  // For a call that blocks until its copy is done. A probe would let `probe_bytes` of it through.
  [[nodiscard]] policies::GainMeter::Step next_step(const DeviceState& device,
                                                    const policies::TransferKind& kind,
                                                    std::uint64_t probe_bytes) const;
  void add(const DeviceState& device, const policies::TransferKind& kind, bool staged,
           const policies::WorkSample& sample) const noexcept;

  // For a call that does not block.
  [[nodiscard]] bool should_stage_cycle(const DeviceState& device, const policies::TransferKind& kind) const;

  // A call that might not have waited for earlier work is staged only if all the context's work ends about as
  // soon as the driver's own copy would. The chunks could be held up by any queue's work.
  [[nodiscard]] bool becomes_idle_in_time(const ContextState& context, const DeviceState& device,
                                          const policies::TransferKind& kind) const;

 private:
  [[nodiscard]] policies::StagingPolicy& policy_of(const LockedState& state, const DeviceState& device) const;
  [[nodiscard]] bool is_forced(const policies::TransferKind& kind) const;

  const StateTracker& tracker_;
  const FixOptions& options_;
  runtime::PerProcess<std::unordered_map<const DeviceState*, policies::StagingPolicy>> policies_;
};

}  // namespace backstall::opencl::fixes
