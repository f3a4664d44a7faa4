#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "findings/finding.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// Programs find out what a driver can do by making queries that fail, so those are no finding.
bool failure_matters(const Run& run, const Call& call) {
  return call.operation == trace::Operation::kBuild || call.operation == trace::Operation::kAllocate ||
         trace::enqueues(call.operation) || run.api_of(call).has(trace::ApiInfo::kErrorsByQuery) ||
         run.function_of(call).has(trace::FunctionInfo::kFailureMatters);
}

const char* advice_for(const Call& call, const trace::Status& status) {
  if (call.operation == trace::Operation::kBuild)
    return "Mend what the build log names. Many programs fall back to the CPU after this, without a word.";
  if (status.status_class == trace::StatusClass::kOutOfMemory) {
    return "The device may have run out of memory, which drivers often report only at an object's first use. "
           "Give the program a smaller budget, or it may fall back to the CPU.";
  }
  return "Check the call's arguments against the error, and whether the program falls back to the CPU after "
         "it.";
}

}  // namespace

void find_failed_calls(const AnalysisContext& context, Findings& findings) {
  constexpr std::size_t kMaxFindings = 8;
  const Run& run = context.run;
  // By function, error, and whether it failed later, on the device.
  std::map<std::tuple<trace::FunctionId, int, bool>, ReallocVector<Index>> groups;
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    if (run.failed(call) && failure_matters(run, call))
      groups[{call.function, run.status_of(call).code, false}].push_back(index);
    if (call.operation != trace::Operation::kLaunch) continue;
    for (const Command& command : run.commands_of(call)) {
      if (command.failed)
        groups[{call.function, run.error_of(run.index_of(command)).code, true}].push_back(index);
    }
  }
  std::size_t count = 0;
  for (const auto& [kind, calls] : groups) {
    if (++count > kMaxFindings) break;
    const auto [function, code, on_device] = kind;
    const trace::ApiInfo& api = run.functions.api_of(function);
    const trace::Status status = api.status(code);
    const std::string error = status.name.empty() ? fmt::format("error {}", code) : status.name;
    CallSiteWeights places;
    for (const Index call : calls) places.add(run.calls[call]);
    const auto build = std::ranges::find(run.builds, calls.front(), &Build::call);
    Finding finding{
        .id = "failed-call",
        .title = fmt::format("{} {} {}{}", run.functions[function].name,
                             api.has(trace::ApiInfo::kErrorsByQuery)
                                 ? "reported"
                                 : (on_device ? "failed on the device with" : "failed with"),
                             error, calls.size() > 1 ? ", " + count_text(calls.size(), "time") : ""),
        .advice = advice_for(run.calls[calls.front()], status),
        .where = places.heaviest(run),
        .moments = places.moments(),
        .evidence = {{"call", run.functions[function].name}, {"error", error}, {"count", calls.size()}},
        .is_failure = true,
    };
    if (build != run.builds.end()) {
      finding.evidence.insert(finding.evidence.end(),
                              {{"options", build->options}, {"build_log", build->log}});
      finding.quotation = build->log;
    }
    findings.push_back(std::move(finding));
  }
}

}  // namespace backstall::findings
