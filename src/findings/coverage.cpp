#include "findings/coverage.hpp"

#include <algorithm>

#include "findings/rules.hpp"
#include "findings/transfer_facts.hpp"
#include "model/channels.hpp"
#include "model/coarse_cpu.hpp"
#include "model/imported.hpp"

namespace backstall::findings {

using namespace model;

namespace {

bool lacks_calibration(const Run& run) {
  std::vector<Nanos> copying(run.devices.size());
  for (const Transfer& transfer : run.transfers) {
    if (is_large_and_pageable(transfer) && device_of(run, transfer) != kNone)
      copying[device_of(run, transfer)] += copy_time(run, transfer);
  }
  for (Index device = 0; device < copying.size(); ++device) {
    if (run.devices[device].is_gpu() && time_matters(run, copying[device]) && !run.calibration_of(device))
      return true;
  }
  return false;
}

}  // namespace

Coverage coverage_of(const AnalysisContext& context) {
  const Run& run = context.run;
  Coverage coverage{finding_ids()};
  const auto leave_out = [&](bool applies, std::vector<std::string_view> ids, const char* reason) {
    if (!applies) return;
    std::erase_if(ids, [&](std::string_view id) { return std::erase(coverage.checked, id) == 0; });
    if (!ids.empty()) coverage.unchecked.push_back({std::move(ids), reason});
  };
  const auto is_about_channels = [](std::string_view id) { return id.starts_with("channel-"); };
  if (channel_graph_of(run).channels.empty()) std::erase_if(coverage.checked, is_about_channels);
  if (const Imported* imported = imported_of(run)) {
    std::vector<std::string_view> ids = coverage.checked;
    std::erase_if(ids, is_about_channels);
    for (const std::string_view id : {"failed-call", "tile-overlap", "spin-wait"}) {
      if (!imported->filters.empty()) std::erase(ids, id);
    }
    leave_out(true, ids, "the file does not list the program's calls one by one");
    return coverage;
  }
  leave_out(run.call_count() == 0, coverage.checked, "no GPU call was seen");
  leave_out(std::ranges::any_of(run.processes, &Process::lost_calls), {"leak", "memory-held"},
            "calls are missing from the recording");
  leave_out(run.excerpt.has_value(), {"memory-held"}, "objects may be used outside this part of the run");
  leave_out(run.was_cut_off(), {"memory-held"}, "the recording does not reach the program's own end");
  const plan::Peak& peak = context.memory.held_peak;
  leave_out(memory_matters(peak.bytes,
                           context.frameworks.cached_part_of(alive_at(context.memory.held, peak.time)).bytes),
            {"leak", "memory-held", "deferred-free"}, "a caching allocator hides how its memory is used");
  std::vector<std::string_view> need_uses{"memory-held"};
  if (std::ranges::all_of(run.allocations, [&](const Allocation& allocation) {
        return run.api_of(run.calls[allocation.created]).has(trace::ApiInfo::kRawPointers);
      }))
    need_uses.emplace_back("deferred-free");
  leave_out(memory_matters(peak.bytes, context.memory.bytes_with_unknown_uses), need_uses,
            "some objects are used in ways that Backstall cannot see");
  leave_out(!run.can_measure(platform::SystemDescription::kThreadCpu), {"spin-wait", "driver-thread-spin"},
            "the threads' CPU times are unknown");
  leave_out(time_matters(run, waits_with_unknown_cpu(run) / 4), {"spin-wait"},
            "the waits were too few for this system's coarse CPU clock");
  leave_out(lacks_calibration(run), {"pageable-transfer"},
            "the speed of pinned memory on this device is unknown");
  const bool launches =
      std::ranges::any_of(run.commands, [](const Command& command) { return command.kernel != kNone; });
  leave_out(
      launches && std::ranges::none_of(run.commands, [](const Command& command) { return command.timed; }),
      {"launch-shape", "debug-build"}, "the driver gave no device times");
  leave_out(launches && run.variants.empty(),
            {"launch-shape", "debug-build", "needless-copy", "repeated-download"},
            "an earlier Backstall made the recording");
  return coverage;
}

}  // namespace backstall::findings
