#include "findings/fix_reach.hpp"

#include <algorithm>
#include <utility>

#include "policies/backoff.hpp"
#include "policies/staging_policy.hpp"
#include "policies/wake_cost.hpp"

namespace backstall::findings {

using namespace model;

FixReach::FixReach(const Run& run)
    : run_(run),
      has_destructors_(run.totals_of(trace::FunctionInfo::kSetsDestructor).count > 0),
      has_unseen_uses_(run.processes.size()) {
  for (const Allocation& allocation : run.allocations) {
    if (allocation.type == trace::Allocation::kPipe || allocation.type == trace::Allocation::kPointer)
      has_unseen_uses_[run.process_of(run.calls[allocation.created])] = true;
  }
  for (const Command& command : run.commands) {
    const Call& call = run.calls[command.call];
    if (run.function_of(call).has(trace::FunctionInfo::kHidesUses) && !run.is_graphics(call))
      has_unseen_uses_[run.process_of(call)] = true;
  }
}

bool FixReach::can_postpone_release(const Allocation& allocation) const {
  return !has_destructors_ && !has_unseen_uses_[run_.process_of(run_.calls[allocation.created])] &&
         allocation.parent == kNone && allocation.kind != trace::MemoryKind::kHostBacked &&
         allocation.kind != trace::MemoryKind::kImported;
}

bool FixReach::can_pool(const Allocation& allocation) const {
  return can_postpone_release(allocation) && allocation.kind == trace::MemoryKind::kDevice &&
         !allocation.filled_at_creation && !allocation.uses_unknown && allocation.first_use != kNone;
}

bool FixReach::can_stage(const Transfer& transfer) const {
  const Command& command = run_.commands[transfer.command];
  const Call& call = run_.calls[command.call];
  if (run_.api_of(call).has(trace::ApiInfo::kRawPointers) &&
      transfer.host.bytes() < policies::kMinStagedBytesByAddress)
    return false;
  const Call* next = command.call + 1 < run_.calls.size() ? &run_.calls[command.call + 1] : nullptr;
  const bool is_awaited_at_once =
      next != nullptr && next->awaited == transfer.command && next->start - call.end() < 100 * kMicrosecond;
  // Such a copy of pageable memory holds its caller up for most of its time anyway.
  const bool copies_in_call = run_.function_of(call).has(trace::FunctionInfo::kAsynchronous);
  return (command.blocking || is_awaited_at_once || copies_in_call) && !command.is_part && !call.nested &&
         command.queue != kNone && run_.queues[command.queue].in_order &&
         (transfer.allocation == kNone ||
          run_.allocations[transfer.allocation].kind == trace::MemoryKind::kDevice);
}

std::vector<bool> FixReach::calls_to_sleep_in() const {
  std::vector<bool> is_slept_in(run_.calls.size());
  std::vector<Nanos> end_of_long_wait(run_.threads.size());
  for (const Index index : run_.calls_by_start) {
    const Call& call = run_.calls[index];
    if (call.waited < policies::kMinSleepableWait) continue;
    const Nanos host_time =
        call.start - std::exchange(end_of_long_wait[call.thread], call.start + call.waited);
    // Only the fix for an API with raw pointers first guesses the cost of waking with cold caches.
    const bool can_afford_waking = !run_.api_of(call).has(trace::ApiInfo::kRawPointers) ||
                                   policies::is_worth_cold_caches(call.waited, host_time);
    is_slept_in[index] = !call.nested && is_long_enough_to_sleep_in(call) && can_afford_waking;
  }
  return is_slept_in;
}

bool FixReach::is_long_enough_to_sleep_in(const Call& wait) const {
  // On a coarse timer the fix polls through one or two of its steps. A callback may do better, but a
  // recording does not show whether the driver's are prompt.
  const Nanos resolution = run_.manifest.system.sleep_resolution;
  if (wait.waited >= std::max(policies::kMinWaitWorthWakingFrom, 3 * resolution)) return true;
  if (resolution > policies::kMaxLossOnGuess) return false;
  // Waking late costs nothing while the device has more to do.
  return wait.awaited != kNone && wait.awaited + 1 < run_.commands.size() &&
         run_.calls[run_.commands[wait.awaited + 1].call].start < wait.start;
}

// The fix asks for a tick of 1 ms, and keeps it only for a clear gain.
bool FixReach::can_shorten_tick() const { return run_.manifest.system.timer_tick > 2 * kMillisecond; }

}  // namespace backstall::findings
