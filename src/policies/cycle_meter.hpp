// Judges a fix whose gain or loss shows only after its call, such as a sleep that leaves the caches cold, or
// a release that is made later. It times the program's *cycle*, from one call of a kind to the next.

#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "policies/backoff.hpp"
#include "policies/gain_meter.hpp"

namespace backstall::policies {

// One sample is a block of cycles that all go the same way. The caller locks.
class CycleMeter {
 public:
  explicit CycleMeter(const GainMeter::Prior& prior = {}) : meter_(prior) {}

  // Call it at the start of each call of the kind.
  [[nodiscard]] bool should_act(const Clock& clock = {});
  // If the fix pays, a call in which it does not act is a probe.
  [[nodiscard]] bool pays() const { return meter_.pays(); }

 private:
  struct Block {
    Nanos start;
    Nanos cpu_at_start;
    std::uint32_t cycles = 0;
  };

  GainMeter meter_;
  bool acts_ = meter_.pays();
  std::optional<Block> block_;
};

// Whether to act in this call. If the fix does not pay, `status.skip` gets the reason; a probe needs none.
// `Status` is runtime::FixStatus, which this folder may not link, as the public library uses it too.
template <class Status>
bool acts_or_skips(CycleMeter& meter, Status& status, const char* reason, const Clock& clock = {}) {
  return meter.should_act(clock) || (!meter.pays() && status.skip(reason));
}

// One meter for each kind of call. The caller locks.
class CycleMeters {
 public:
  // A kind has one meter for each `prior.pays`. The reference lasts until the next call.
  CycleMeter& of(std::uint64_t kind, const GainMeter::Prior& prior = {});

 private:
  std::unordered_map<std::uint64_t, CycleMeter> meters_;
};

}  // namespace backstall::policies
