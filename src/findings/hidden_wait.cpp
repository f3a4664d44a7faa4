#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "findings/finding.hpp"

namespace backstall::findings {

using namespace model;

namespace {

enum class Cause { kRelease, kAllocation, kCopy, kFullQueue };

struct Wording {
  const char* name;
  const char* what_happened;
  const char* advice;
  const char* fix;
};

Wording gl_wording_of(Cause cause) {
  switch (cause) {
    case Cause::kRelease:
      return {"release", "until queued work had ended",
              "Delete the object after your next wait, or keep it and reuse it.", ""};
    case Cause::kAllocation:
      return {"allocation", "until queued work had ended",
              "Allocate before you dispatch the work, and reuse what you have.", ""};
    case Cause::kCopy:
      return {"copy", "until queued work had done with the object",
              "Write to another object meanwhile: take turns among two or three, with a fence for each.", ""};
    case Cause::kFullQueue: break;
  }
  return {"full-queue", "on a full queue",
          "Keep less work in flight: put a fence behind every few dozen commands, and sleep until an earlier "
          "one has passed.",
          ""};
}

Wording wording_of(Cause cause) {
  switch (cause) {
    case Cause::kRelease:
      return {"release", "until queued work had ended",
              "This driver frees an object only once queued work has ended. Release it after your next wait, "
              "or keep it and reuse it.",
              "releases"};
    case Cause::kAllocation:
      return {"allocation", "until queued work had ended",
              "Allocate before you enqueue the work, and reuse what you have.", "pool"};
    case Cause::kCopy:
      return {"copy", "behind earlier work, though it was asked not to",
              "This driver copies pageable memory inside the call. Use memory mapped from a "
              "CL_MEM_ALLOC_HOST_PTR buffer.",
              ""};
    case Cause::kFullQueue: break;
  }
  return {"full-queue", "on a full queue",
          "Keep fewer commands in flight: every few dozen launches, sleep until an earlier event has ended.",
          "waits"};
}

Cause cause_of(const Run& run, const Call& call) {
  if (call.operation == trace::Operation::kRelease) return Cause::kRelease;
  if (call.operation == trace::Operation::kAllocate) return Cause::kAllocation;
  const bool behind_its_own_turn = call.awaited == call.first_command ||
                                   call.awaited == run.commands[call.first_command].previous ||
                                   run.commands[call.first_command].unordered;
  return behind_its_own_turn ? Cause::kCopy : Cause::kFullQueue;
}

}  // namespace

void find_hidden_waits(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  std::map<std::pair<Cause, bool>, ReallocVector<Index>> by_cause;
  for (Index index = 0; index < run.calls.size(); ++index) {
    const Call& call = run.calls[index];
    if (call.hidden_wait) by_cause[{cause_of(run, call), run.is_graphics(call)}].push_back(index);
  }
  for (auto& entry : by_cause) {
    const Cause cause = entry.first.first;
    const bool is_gl = entry.first.second;
    ReallocVector<Index>& calls = entry.second;
    Nanos waited = 0;
    Nanos cpu = 0;
    CallSiteWeights places;
    std::map<trace::FunctionId, Nanos> by_function;
    for (const Index index : calls) {
      const Call& call = run.calls[index];
      waited += call.waited;
      cpu += call.cpu_while_waiting();
      by_function[call.function] += call.waited;
      places.add(call, call.waited);
    }
    // Behind a deep queue any slow call ends with some command. On a full one, the host waits much of the
    // time.
    if (!matters_in(run, waited) || (cause == Cause::kFullQueue && waited < context.device_busy.total() / 10))
      continue;
    const std::string& function =
        run.functions[std::ranges::max_element(by_function, {}, [](const auto& each) { return each.second; })
                          ->first]
            .name;
    const Wording wording = is_gl ? gl_wording_of(cause) : wording_of(cause);
    findings.push_back({
        .id = "hidden-wait",
        .title =
            fmt::format("{} blocked {}, for {} in {}{}", function, wording.what_happened, time_text(waited),
                        count_text(calls.size(), "call"), cpu > waited / 3 ? ", and spun meanwhile" : ""),
        .advice = wording.advice,
        .fix = wording.fix,
        .where = places.heaviest(run),
        .moments = places.moments(),
        .evidence = {{"cause", std::string(wording.name)},
                     {"call", function},
                     {"count", calls.size()},
                     {"wait_s", to_seconds(waited)},
                     {"cpu_s", to_seconds(cpu)}},
        .what_if =
            [cause, calls = std::move(calls)](WhatIf& changes) {
              // No queue is endless: that wait can only be slept through.
              for (const Index call : calls)
                changes.set(call, cause == Cause::kFullQueue ? WhatIf::kSleeps : WhatIf::kDoesNotWait);
            },
    });
  }
}

}  // namespace backstall::findings
