#include "policies/cycle_meter.hpp"

#include <algorithm>
#include <utility>

namespace backstall::policies {

bool CycleMeter::should_act(const Clock& clock) {
  // One step of a coarse CPU clock then moves a block's cost by 1% at most.
  const Nanos min_block = std::max(2 * kMillisecond, 2 * clock.cpu_clock_resolution());
  const Nanos now = clock.now();
  if (!block_) {
    block_ = {now, clock.process_cpu_time()};
    return acts_;
  }
  const auto cycles = static_cast<double>(++block_->cycles);
  if (now - block_->start < min_block) return acts_;

  const Nanos cpu = clock.process_cpu_time();
  meter_.add(acts_, {now - block_->start, cpu - block_->cpu_at_start, cycles});
  // The first cycle after a change of way still has effects of the old way, so it belongs to no block.
  const bool acts = meter_.next(cycles, cycles + 1).acts;
  block_ = std::exchange(acts_, acts) == acts ? std::optional(Block{now, cpu}) : std::nullopt;
  return acts_;
}

CycleMeter& CycleMeters::of(std::uint64_t kind, const GainMeter::Prior& prior) {
  // A program may keep inventing kinds, so at some point all are forgotten and learnt again.
  constexpr std::size_t kMaxKinds = 512;
  const std::uint64_t key = 2 * kind + (prior.pays ? 1 : 0);
  if (const auto known = meters_.find(key); known != meters_.end()) return known->second;
  if (meters_.size() >= kMaxKinds) meters_.clear();
  return meters_.try_emplace(key, prior).first->second;
}

}  // namespace backstall::policies
