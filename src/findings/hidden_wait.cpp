// The rule hidden-wait: calls that wait for the device although nothing in them asks for a wait.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "findings/fix_reach.hpp"
#include "findings/rules.hpp"
#include "model/coarse_cpu.hpp"

namespace backstall::findings {

using namespace model;

namespace {

Cause cause_of(const Run& run, const Call& call) {
  if (call.operation == trace::Operation::kRelease) return Cause::kReleaseBlocks;
  if (call.operation == trace::Operation::kAllocate) return Cause::kAllocationBlocks;
  if (call.waited_to_load) return Cause::kLoadBlocks;
  // A call that copies waits until its own command can run. On a full queue it waits for a much older one.
  const bool waited_for_its_turn = std::ranges::any_of(run.commands_of(call), [&](const Command& command) {
    return call.awaited == run.index_of(command) || call.awaited == command.previous || command.unordered;
  });
  return waited_for_its_turn ? Cause::kCopyBlocks : Cause::kQueueIsFull;
}

struct Wording {
  const char* cause;      // For the evidence.
  const char* condition;  // For the title; it follows "blocked".
};

Wording wording_of(Cause cause, const trace::ApiInfo& api) {
  if (cause == Cause::kReleaseBlocks) return {"release", "until queued work had ended"};
  if (cause == Cause::kAllocationBlocks) return {"allocation", "until queued work had ended"};
  if (cause == Cause::kLoadBlocks) return {"load", "until queued work had ended"};
  if (cause == Cause::kQueueIsFull) return {"full-queue", "on a full queue"};
  return {"copy", api.has(trace::ApiInfo::kGraphics) ? "until queued work had done with the object"
                                                     : "behind earlier work, though it was asked not to"};
}

// Adds the cause that selects a fix, if the fix would act on the calls that make up most of the wait.
std::vector<Diagnosis> diagnoses_of(const Run& run, Cause cause, const std::string& api,
                                    std::span<const Index> calls, Nanos waited) {
  const FixReach reach(run);
  const bool releases = cause == Cause::kReleaseBlocks;
  std::set<std::uint64_t> released_sizes;
  Nanos fixable = 0;
  for (const Allocation& allocation : run.allocations) {
    const Index call = releases ? allocation.released : allocation.created;
    const bool is_fixable = releases
                                ? reach.can_postpone_release(allocation)
                                : reach.can_pool(allocation) && released_sizes.contains(allocation.bytes);
    if (is_fixable && std::ranges::binary_search(calls, call)) fixable += run.calls[call].waited;
    if (!releases && allocation.released != kNone) released_sizes.insert(allocation.bytes);
  }
  if (fixable <= waited / 2 || (!releases && cause != Cause::kAllocationBlocks)) return {{cause, api}};
  return {{cause, api}, {releases ? Cause::kCanBePostponed : Cause::kCanBePooled, api}};
}

}  // namespace

void find_hidden_waits(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  std::map<std::pair<Cause, trace::ApiId>, ReallocVector<Index>> by_cause;
  for (Index index = 0; index < run.calls.size(); ++index) {
    const Call& call = run.calls[index];
    if (call.hidden_wait) by_cause[{cause_of(run, call), run.api_of(call).id}].push_back(index);
  }
  for (auto& entry : by_cause) {
    const Cause cause = entry.first.first;
    const trace::ApiInfo& api = run.functions.api(entry.first.second);
    ReallocVector<Index>& calls = entry.second;
    Nanos waited = 0;
    Nanos cpu = 0;
    Nanos with_unknown_cpu = 0;
    CallSiteWeights places;
    std::map<trace::FunctionId, Nanos> by_function;
    for (const Index index : calls) {
      const Call& call = run.calls[index];
      waited += call.waited;
      cpu += call.cpu_while_waiting();
      with_unknown_cpu += call.cpu < 0 && call.returned ? call.waited : 0;
      by_function[call.function] += call.waited;
      places.add(call, call.waited);
    }
    // When many commands are queued, any slow call ends close to the end of one of them by chance. A queue
    // that is really full makes the host wait for a good part of the time in which the device works.
    if (!time_matters(run, waited) ||
        (cause == Cause::kQueueIsFull &&
         waited < std::max(context.device_busy.total(), context.working_time) / 10))
      continue;
    const std::string& function =
        run.functions[std::ranges::max_element(by_function, {}, [](const auto& each) { return each.second; })
                          ->first]
            .name;
    const bool knows_cpu = run.can_measure(platform::SystemDescription::kThreadCpu) &&
                           (cpu_step_of(run) == 0 || with_unknown_cpu <= waited / 10);
    const Wording wording = wording_of(cause, api);
    findings.push_back({
        .title =
            fmt::format("{} blocked {}, for {} in {}{}", function, wording.condition, time_text(waited),
                        count_text(calls.size(), "call"), cpu > waited / 3 ? ", and spun meanwhile" : ""),
        .diagnoses = diagnoses_of(run, cause, api.name, calls, waited),
        .where = places.heaviest(run),
        .moments = places.moments(),
        .evidence = {{"cause", std::string(wording.cause)},
                     {"call", function},
                     {"count", calls.size()},
                     {"wait_s", to_seconds(waited)},
                     {"cpu_s", knows_cpu ? Value(to_seconds(cpu)) : Value()}},
        .what_if =
            [cause, calls = std::move(calls)](WhatIf& changes) {
              // Every queue has a limit, so the wait on a full one stays. It can only sleep in place of
              // spinning.
              for (const Index call : calls)
                changes.set(call, cause == Cause::kQueueIsFull ? WhatIf::kSleeps : WhatIf::kDoesNotWait);
            },
        .cost = waited,
    });
  }
}

}  // namespace backstall::findings
