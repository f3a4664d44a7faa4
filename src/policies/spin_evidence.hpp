// Judges from wall time and CPU time whether a driver spins in its waits, and so whether to sleep instead.

#pragma once

#include "base/time.hpp"
#include "policies/verdict.hpp"

namespace backstall::policies {

// The sum of the driver's own waits that have been measured.
struct SpinEvidence {
  Nanos wall = 0;
  Nanos own_cpu = 0;  // Of the waiting thread.

  void add(Nanos more_wall, Nanos more_cpu) { *this = {wall + more_wall, own_cpu + more_cpu}; }

  // `only_waits` says that the waiting thread does none of the device's work.
  [[nodiscard]] Verdict verdict(bool only_waits) const {
    constexpr Nanos kMinWallForYes = 2 * kMillisecond;
    // A busy machine can keep a spinning thread off its core for a while.
    constexpr Nanos kMinWallForNo = 60 * kMillisecond;
    if (wall >= kMinWallForYes && own_cpu > wall * 2 / 5 && only_waits) return Verdict::kYes;
    return wall >= kMinWallForNo ? Verdict::kNo : Verdict::kUnknown;
  }
};

// Yes if the waits spin, or if the user has `forced` the fix by naming it. Otherwise `status.skip` is told
// why not. `Status` is runtime::FixStatus, which this folder may not link, as the public library uses it too.
template <class Status>
Verdict should_sleep(Verdict waits_spin, bool forced, Status& status) {
  if (forced) return Verdict::kYes;
  if (waits_spin == Verdict::kNo) status.skip("this driver's waits do not spin");
  if (waits_spin == Verdict::kUnknown) status.skip("no wait was seen to spin");
  return waits_spin;
}

}  // namespace backstall::policies
