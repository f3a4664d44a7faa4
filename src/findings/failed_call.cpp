// The rule failed-call: calls and commands that failed. Many programs then fall back to the CPU in silence.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "findings/handled_failures.hpp"
#include "findings/rules.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// Programs find out what a driver can do by making queries that fail, so those are no finding.
bool failure_matters(const Run& run, const Call& call) {
  return call.operation == trace::Operation::kBuild || call.operation == trace::Operation::kAllocate ||
         trace::enqueues(call.operation) || run.api_of(call).has(trace::ApiInfo::kErrorsByQuery) ||
         run.function_of(call).has(trace::FunctionInfo::kFailureMatters) ||
         run.status_of(call).status_class == trace::StatusClass::kDeviceFault;
}

Cause cause_of(const Call& call, const trace::Status& status) {
  if (status.status_class == trace::StatusClass::kDeviceFault) return Cause::kDeviceFault;
  if (call.operation == trace::Operation::kBuild) return Cause::kBuildFailed;
  return status.status_class == trace::StatusClass::kOutOfMemory ? Cause::kOutOfMemory : Cause::kOtherError;
}

// The different kernels that these calls failed to make or to run, in order.
std::vector<Index> kernels_of(const Run& run, std::span<const Index> calls) {
  std::vector<Index> kernels;
  std::set<Index> seen{kNone};
  const auto add = [&](Index kernel) {
    if (seen.insert(kernel).second) kernels.push_back(kernel);
  };
  for (const Index call : calls) {
    const auto named = std::ranges::lower_bound(run.failed_kernels, std::pair(call, Index{0}));
    if (named != run.failed_kernels.end() && named->first == call) add(named->second);
    for (const Command& command : run.commands_of(run.calls[call]))
      add(command.failed ? command.kernel : kNone);
  }
  return kernels;
}

std::string kernels_text(const Run& run, const std::vector<Index>& kernels) {
  if (kernels.empty()) return "";
  return " for the kernel \"" + run.kernel_names[kernels.front()] + "\"" +
         (kernels.size() > 1 ? " and " + count_text(kernels.size() - 1, "other") : "");
}

// The most bytes that one of these calls asked for; 0 if the recording does not tell.
std::uint64_t largest_request(const Run& run, std::span<const Index> calls) {
  std::uint64_t largest = 0;
  for (const Index call : calls) {
    const auto found = std::ranges::lower_bound(run.failed_allocations, std::pair(call, std::uint64_t{0}));
    if (found != run.failed_allocations.end() && found->first == call)
      largest = std::max(largest, std::min<std::uint64_t>(found->second, INT64_MAX));
  }
  return largest;
}

}  // namespace

void find_failed_calls(const AnalysisContext& context, Findings& findings) {
  constexpr std::size_t kMaxFindings = 8;
  const Run& run = context.run;
  // By function, error, and whether it failed later, on the device.
  std::map<std::tuple<trace::FunctionId, std::int32_t, bool>, ReallocVector<Index>> groups;
  const std::vector<bool> handled = handled_failures(context);
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    if (run.failed(call) && !handled[index] && failure_matters(run, call))
      groups[{call.function, run.status_of(call).code, false}].push_back(index);
    if (run.command_errors.empty() || call.operation != trace::Operation::kLaunch) continue;
    for (const Command& command : run.commands_of(call)) {
      if (!command.failed) continue;
      ReallocVector<Index>& calls = groups[{call.function, run.error_of(run.index_of(command)).code, true}];
      // A call counts once, however many of its commands failed.
      if (calls.empty() || calls.back() != index) calls.push_back(index);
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
    // A launch that reports an earlier fault is not to blame for it.
    const bool reports_fault = !on_device && status.status_class == trace::StatusClass::kDeviceFault;
    const std::vector<Index> kernels = reports_fault ? std::vector<Index>() : kernels_of(run, calls);
    Finding finding{
        .title = fmt::format("{} {} {}{}{}", run.functions[function].name,
                             api.has(trace::ApiInfo::kErrorsByQuery) || reports_fault
                                 ? "reported"
                                 : (on_device ? "failed on the device with" : "failed with"),
                             error, kernels_text(run, kernels),
                             calls.size() > 1 ? ", " + count_text(calls.size(), "time") : ""),
        .diagnoses = {{cause_of(run.calls[calls.front()], status), api.name}},
        .where = places.heaviest(run),
        .moments = places.moments(),
        .evidence = {{"call", run.functions[function].name}, {"error", error}, {"count", calls.size()}},
        .is_failure = true,
    };
    if (!kernels.empty()) finding.evidence.emplace_back("kernel", run.kernel_names[kernels.front()]);
    if (const std::uint64_t bytes = largest_request(run, calls)) {
      finding.title +=
          fmt::format("; it asked for {}{}", calls.size() > 1 ? "up to " : "", bytes_text(bytes));
      finding.evidence.emplace_back("bytes", bytes);
    }
    if (build != run.builds.end()) {
      finding.evidence.insert(finding.evidence.end(),
                              {{"options", build->options}, {"build_log", build->log}});
      finding.quotation = build->log;
    }
    findings.push_back(std::move(finding));
  }
}

}  // namespace backstall::findings
