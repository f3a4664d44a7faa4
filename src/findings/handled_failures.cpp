#include "findings/handled_failures.hpp"

#include <algorithm>
#include <map>

namespace backstall::findings {

using namespace model;
using trace::Operation;
using trace::StatusClass;

namespace {

// A framework tries what the driver can do, and how much memory it gives. It stops the program's work if it
// cannot go on, so a later launch shows that it could.
void add_those_of_frameworks(const AnalysisContext& context, std::vector<bool>& handled) {
  const Run& run = context.run;
  std::vector<Nanos> last_launch(run.processes.size(), -1);
  for (const Call& call : run.calls) {
    if (call.operation == Operation::kLaunch && !run.failed(call))
      last_launch[run.process_of(call)] = std::max(last_launch[run.process_of(call)], call.start);
  }
  for (const Call& call : run.calls) {
    if (!run.failed(call) ||
        (call.operation != Operation::kAllocate && call.operation != Operation::kBuild) ||
        call.start > last_launch[run.process_of(call)])
      continue;
    if (run.status_of(call).status_class == StatusClass::kOutOfMemory
            ? context.frameworks.caches(call)
            : context.frameworks.of(call) != nullptr)
      handled[run.index_of(call)] = true;
  }
}

// An allocator that fails empties its cache, or asks for less, and tries again. This holds only where an
// allocation is real at once: other drivers put it off, so that its success says nothing.
void add_retried_allocations(const AnalysisContext& context, std::vector<bool>& handled) {
  const Run& run = context.run;
  std::vector<std::vector<Index>> failures(run.threads.size());
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    std::vector<Index>& failed = failures[call.thread];
    if (call.operation == Operation::kLaunch) failed.clear();
    if (call.operation != Operation::kAllocate || !run.api_of(call).has(trace::ApiInfo::kRawPointers))
      continue;
    if (run.failed(call)) {
      failed.push_back(index);
    } else if (!failed.empty()) {
      const Call& latest = run.calls[failed.back()];
      // Without a framework, only the same caller shows that this is the same request.
      const bool is_retry =
          latest.function == call.function &&
          (context.frameworks.caches(call) ||
           (call.stack != kNone && place_of(run, call.stack) == place_of(run, latest.stack)));
      for (const Index each : failed) handled[each] = handled[each] || is_retry;
      failed.clear();
    }
  }
}

void add_retried_after_set_up(const AnalysisContext& context, std::vector<bool>& handled) {
  const Run& run = context.run;
  std::map<std::pair<Index, trace::FunctionId>, Index> failures;  // By thread and function.
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    const auto earlier = failures.extract({call.thread, call.function});
    if (!run.failed(call)) {
      if (earlier) handled[earlier.mapped()] = true;
    } else if (std::ranges::count(context.advisor.table_of(run.api_of(call).name).retried_errors,
                                  run.status_of(call).name) > 0) {
      failures[{call.thread, call.function}] = index;
    }
  }
}

}  // namespace

std::vector<bool> handled_failures(const AnalysisContext& context) {
  const Run& run = context.run;
  std::vector<bool> handled(run.calls.size());
  if (std::ranges::none_of(run.statuses, &trace::Status::is_failure)) return handled;
  add_those_of_frameworks(context, handled);
  add_retried_allocations(context, handled);
  add_retried_after_set_up(context, handled);
  std::vector<bool> has_faulted(run.processes.size());
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    const StatusClass status = run.status_of(call).status_class;
    if (status == StatusClass::kHarmless) handled[index] = true;
    if (status != StatusClass::kDeviceFault) continue;
    handled[index] = has_faulted[run.process_of(call)];
    has_faulted[run.process_of(call)] = true;
  }
  return handled;
}

}  // namespace backstall::findings
