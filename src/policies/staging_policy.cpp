#include "policies/staging_policy.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "policies/staged_copy.hpp"

namespace backstall::policies {

double trial_rate(std::size_t bytes, const std::function<bool()>& copy) {
  Nanos best = std::numeric_limits<Nanos>::max();
  for (int round = 0; round < 3; ++round) {
    const Nanos start = platform::monotonic_time();
    if (!copy()) return 0;
    if (round > 0) best = std::min(best, platform::monotonic_time() - start);
  }
  return static_cast<double>(bytes) / to_seconds(std::max<Nanos>(best, 1));
}

std::uint64_t TransferKind::key() const {
  return std::uint64_t{variant} << 8 | static_cast<std::uint64_t>(std::bit_width(bytes)) << 1 |
         (to_device ? 1 : 0);
}

void StagingPolicy::set_calibration(const DeviceCalibration& calibration) {
  set_rates(true, {static_cast<double>(calibration.pageable_write_bytes_per_s),
                   static_cast<double>(calibration.pinned_write_bytes_per_s)});
  set_rates(false, {static_cast<double>(calibration.pageable_read_bytes_per_s),
                    static_cast<double>(calibration.pinned_read_bytes_per_s)});
}

void StagingPolicy::set_rates(bool to_device, const TransferRates& rates) {
  rates_.at(to_device ? 1 : 0) = rates;
}

Nanos StagingPolicy::plain_time(const TransferKind& kind) const {
  // A current driver moves pageable memory at about this rate.
  constexpr double kUsualRate = 10e9;
  const double known = rates(kind.to_device).value_or(TransferRates{}).pageable;
  const double seconds = static_cast<double>(kind.bytes) / (known > 0 ? known : kUsualRate);
  return std::max(static_cast<Nanos>(seconds * kSecond), 50 * kMicrosecond);
}

GainMeter::Prior StagingPolicy::prior_for(const TransferKind& kind) const {
  constexpr double kMinGain = 0.1;
  const TransferRates known = rates(kind.to_device).value_or(TransferRates{});
  const bool pinning_pays = known.pageable > 0 && staging_pays(known.pageable, known.pinned);
  if (pinning_pays && kind.bytes >= kMinBytesStagedAtOnce) return {.pays = true, .min_gain = kMinGain};
  // Pinning and unpinning a ring takes about a nanosecond for each byte.
  auto set_up = static_cast<Nanos>(ring_bytes_for(kind.bytes, SIZE_MAX));
  // Where pinned memory is no faster, even the first probe is unlikely to be worth that.
  if (!pinning_pays) set_up *= kTimePerProbeCost / kTimePerFirstProbeCost;
  return {.pays = false, .min_gain = kMinGain, .set_up = set_up};
}

GainMeter& StagingPolicy::call_meter(const TransferKind& kind) {
  if (const auto known = call_meters_.find(kind.key()); known != call_meters_.end()) return known->second;
  GainMeter::Prior prior = prior_for(kind);
  // With an estimate for the other way, transfers that contradict the rates lead to a probe at once. A staged
  // transfer takes about twice as long as a pinned one.
  const TransferRates known = rates(kind.to_device).value_or(TransferRates{});
  const double other_rate = prior.pays ? known.pageable : known.pinned / 2;
  if (other_rate > 0 && kind.bytes >= kMinBytesStagedAtOnce)
    prior.other_wall = static_cast<double>(kSecond) / other_rate;
  return call_meters_.try_emplace(kind.key(), prior).first->second;
}

CycleMeter& StagingPolicy::cycle_meter(const TransferKind& kind) {
  GainMeter::Prior prior = prior_for(kind);
  // A cycle also holds the program's other work, so the gain is a smaller share of it.
  prior.min_gain = 0;
  return cycle_meters_.of(kind.key(), prior);
}

}  // namespace backstall::policies
