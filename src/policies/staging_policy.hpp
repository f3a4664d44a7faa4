// Judges, for one device, which kinds and sizes of transfer to stage through pinned memory.

#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>

#include "calibration/device_calibration.hpp"
#include "policies/cycle_meter.hpp"
#include "policies/gain_meter.hpp"
#include "policies/retry_backoff.hpp"

namespace backstall::policies {

// A smaller transfer takes little more than the driver's fixed cost, so the fix does not look at it.
inline constexpr std::uint64_t kMinStagedBytes = std::uint64_t{64} << 10;
// From this size on, staging is tried first if pinned memory is much faster. A smaller transfer is staged
// only once probes have shown that it pays.
inline constexpr std::uint64_t kMinBytesStagedAtOnce = std::uint64_t{1} << 20;
// Where a copy names only addresses, the questions to the driver and the separate wait before it cost some
// tens of microseconds that probes do not see. Only from this size on is that less than the gain that staging
// must show.
inline constexpr std::uint64_t kMinStagedBytesByAddress = std::uint64_t{4} << 20;
// Letting a large transfer through would cost much of what the fix gains, so a probe lets only its end
// through.
inline constexpr std::uint64_t kProbeBytes = std::uint64_t{4} << 20;
inline constexpr std::uint64_t kMinPartlyProbedBytes = 3 * kProbeBytes;
// A trial of the rates moves this much of the program's first large transfer.
inline constexpr std::size_t kTrialBytes = std::size_t{4} << 20;

// For a trial: the bytes per second of the better of two rounds of `copy`, after one that warms up. 0 if it
// returns false.
double trial_rate(std::size_t bytes, const std::function<bool()>& copy);

// In bytes per second; 0 if the driver refused.
struct TransferRates {
  double pageable = 0;
  double pinned = 0;
};

struct TransferKind {
  bool to_device;
  std::uint32_t
      variant;  // The backend's number for all else that sets the call's cost, such as its function.
  std::uint64_t bytes;

  // Sizes within a factor of two share a key.
  [[nodiscard]] std::uint64_t key() const;
};

// The rates of pinned and pageable memory are only its first guess. The caller locks.
class StagingPolicy {
 public:
  void set_calibration(const DeviceCalibration& calibration);
  void set_rates(bool to_device, const TransferRates& rates);
  [[nodiscard]] const std::optional<TransferRates>& rates(bool to_device) const {
    return rates_.at(to_device ? 1 : 0);
  }

  // How long the driver is expected to take for the transfer, and at least as long as a marker takes.
  [[nodiscard]] Nanos plain_time(const TransferKind& kind) const;

  // For a transfer whose time is that of its call. The unit is a byte. The meter lives as long as the policy.
  GainMeter& call_meter(const TransferKind& kind);
  // For a transfer that does not block.
  CycleMeter& cycle_meter(const TransferKind& kind);
  // For the attempts to find the device idle before a call that might not have waited for it.
  RetryBackoff& idle_checks(const TransferKind& kind) { return idle_checks_[kind.key()]; }

 private:
  [[nodiscard]] GainMeter::Prior prior_for(const TransferKind& kind) const;

  std::array<std::optional<TransferRates>, 2> rates_;
  std::unordered_map<std::uint64_t, GainMeter> call_meters_;
  CycleMeters cycle_meters_;
  std::unordered_map<std::uint64_t, RetryBackoff> idle_checks_;
};

}  // namespace backstall::policies
