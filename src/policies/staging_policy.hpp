// Judges whether staging through pinned memory pays, for one device and one direction.

#pragma once

#include <cstdint>

#include "base/time.hpp"
#include "calibration/device_calibration.hpp"
#include "policies/verdict.hpp"

namespace backstall::policies {

// Smaller transfers are never staged.
inline constexpr std::uint64_t kMinStagedBytes = std::uint64_t{8} << 20;

// Rates are in bytes per second. The caller locks.
class StagingPolicy {
 public:
  [[nodiscard]] Verdict verdict() const { return verdict_; }

  void set_calibration(const DeviceCalibration& calibration, bool to_device) {
    pageable_rate_ = static_cast<double>(to_device ? calibration.pageable_write_bytes_per_s
                                                   : calibration.pageable_read_bytes_per_s);
    const auto pinned_rate = static_cast<double>(to_device ? calibration.pinned_write_bytes_per_s
                                                           : calibration.pinned_read_bytes_per_s);
    verdict_ = verdict_of(staging_pays(pageable_rate_, pinned_rate));
  }

  // A rate of 0 means that the trial failed.
  void set_trial(double pageable_rate, double pinned_rate) {
    pageable_rate_ = pageable_rate;
    verdict_ = verdict_of(pageable_rate > 0 && staging_pays(pageable_rate, pinned_rate));
    slow_in_a_row_ = 0;
  }

  // The verdict becomes no if staged transfers keep being slower than plain ones were.
  void add_staged(std::uint64_t bytes, Nanos duration) {
    constexpr int kMaxSlowInARow = 4;
    // The trial's bytes were in the CPU's caches, so a real plain transfer is slower than its rate.
    const bool slow = static_cast<double>(bytes) < 0.6 * pageable_rate_ * to_seconds(duration);
    slow_in_a_row_ = slow ? slow_in_a_row_ + 1 : 0;
    if (slow_in_a_row_ >= kMaxSlowInARow) verdict_ = Verdict::kNo;
  }

 private:
  Verdict verdict_ = Verdict::kUnknown;
  double pageable_rate_ = 0;
  int slow_in_a_row_ = 0;
};

}  // namespace backstall::policies
