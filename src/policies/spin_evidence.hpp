// Judges from wall time and CPU time whether a driver spins in its waits, and so whether to sleep instead.

#pragma once

#include <algorithm>

#include "base/cpu_evidence.hpp"
#include "base/time.hpp"
#include "policies/backoff.hpp"
#include "policies/cycle_meter.hpp"
#include "policies/verdict.hpp"

namespace backstall::policies {

// The sum of the driver's own waits that have been measured since the last verdict.
struct SpinEvidence {
  Nanos wall = 0;
  Nanos own_cpu = 0;  // Of the waiting thread.
  CpuEvidence steps;

  [[nodiscard]] bool is_busy() const { return own_cpu > wall * 2 / 5; }

  // Adds a wait, and returns the verdict that now replaces `before`. `only_waits()` says whether the waiting
  // thread does none of the device's work. `cpu_step` is the CPU clock's resolution.
  template <class OnlyWaits>
  Verdict add(Verdict before, Nanos more_wall, Nanos more_cpu, OnlyWaits&& only_waits, Nanos cpu_step = 0) {
    // A busy machine can keep a spinning thread off its core for a while.
    constexpr Nanos kMinWallForNo = 60 * kMillisecond;
    if (more_wall < std::max(kMinSleepableWait, cpu_step / 16)) return before;
    wall += more_wall;
    own_cpu += more_cpu;
    steps.add(more_wall, cpu_step);
    if (!steps.suffices()) return before;
    const Nanos min_wall_for_yes = before == Verdict::kNo ? 10 * kMillisecond : 2 * kMillisecond;
    const bool spins = wall >= min_wall_for_yes && is_busy() && only_waits();
    if (!spins && wall < kMinWallForNo)
      return before == Verdict::kYes && !is_busy() ? Verdict::kUnknown : before;
    *this = {};
    return verdict_of(spins);
  }
};

// Yes if the waits spin, or if the user has `forced` the fix by naming it. Otherwise `status.skip` is told
// why not. `Status` is as for `acts_or_skips`.
template <class Status>
Verdict should_sleep(Verdict waits_spin, bool forced, Status& status) {
  if (forced) return Verdict::kYes;
  if (waits_spin == Verdict::kNo) status.skip("this driver's waits do not spin");
  if (waits_spin == Verdict::kUnknown) status.skip("the waits were too few or too short to judge");
  return waits_spin;
}

// Call it for each wait that could be slept through.
template <class Status>
bool sleeping_pays(CycleMeter& meter, bool forced, Status& status, const Clock& clock = {}) {
  return forced || acts_or_skips(meter, status, "sleeping was not found to save more than it cost", clock);
}

}  // namespace backstall::policies
