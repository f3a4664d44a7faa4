#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "findings/finding.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// Programs find out what a driver can do by making queries that fail, so those are no finding.
bool failure_matters(const Call& call) {
  const std::string_view name = api::name_of(call.function);
  return call.operation() == trace::Operation::kBuild || call.operation() == trace::Operation::kAllocate ||
         api::is_gl(call.function) || trace::enqueues(call.operation()) ||
         name.starts_with("clCreateKernel") || name == "clCreateContext" ||
         name.starts_with("clCreateCommandQueue");
}

const char* advice_for(const Call& call, std::string_view error) {
  if (call.operation() == trace::Operation::kBuild)
    return "Mend what the build log names. Many programs fall back to the CPU after this, without a word.";
  if (error == "CL_MEM_OBJECT_ALLOCATION_FAILURE" || error == "CL_OUT_OF_RESOURCES" ||
      error == "CL_INVALID_BUFFER_SIZE" || call.status == api::kGlOutOfMemory) {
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
  std::map<std::tuple<api::Function, int, bool>, ReallocVector<Index>> groups;
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    if (call.status != 0 && failure_matters(call))
      groups[{call.function, call.status, false}].push_back(index);
    if (call.operation() == trace::Operation::kLaunch && call.command != kNone &&
        run.commands[call.command].failed) {
      groups[{call.function, run.error_of(call.command), true}].push_back(index);
    }
  }
  std::size_t count = 0;
  for (const auto& [kind, calls] : groups) {
    if (++count > kMaxFindings) break;
    const auto [function, code, on_device] = kind;
    const std::string error =
        api::error_name(code).empty() ? fmt::format("error {}", code) : std::string(api::error_name(code));
    PlaceTally places;
    for (const Index call : calls) places.add(run.calls[call]);
    const auto build = std::ranges::find(run.builds, calls.front(), &Build::call);
    Finding finding{
        .id = "failed-call",
        .title = fmt::format(
            "{} {} {}{}", api::name_of(function),
            api::is_gl(function) ? "reported" : (on_device ? "failed on the device with" : "failed with"),
            error, calls.size() > 1 ? ", " + count_text(calls.size(), "time") : ""),
        .advice = advice_for(run.calls[calls.front()], error),
        .where = places.heaviest(run),
        .moments = places.moments(),
        .evidence = {{"call", std::string(api::name_of(function))},
                     {"error", error},
                     {"count", calls.size()}},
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
