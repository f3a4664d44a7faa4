#include "report/json.hpp"

#include "report/channels.hpp"
#include "report/imported.hpp"
#include "report/program_name.hpp"

namespace backstall::report {
namespace {

using namespace model;

Value number(std::uint64_t value) { return value; }

JsonObject parts_json(const std::vector<Part>& parts, bool measured) {
  JsonObject json;
  for (const Part& part : parts) {
    if (measured && part.is_known) {
      json.set(part.key, to_seconds(part.time));
    } else {
      json.set(part.key, {});
    }
  }
  return json;
}

JsonObject saving_json(const findings::Saving& saves) {
  return JsonObject({{"wall_s", seconds_or_null(saves.wall)},
                     {"cpu_s", seconds_or_null(saves.cpu)},
                     {"bytes", count_or_null(saves.bytes)}});
}

Fields call_fields(const CallTotals& totals) {
  const bool measured = totals.cpu_measured > 0;
  return {{"name", totals.name},
          {"count", totals.count},
          {"wall_s", to_seconds(totals.wall)},
          {"cpu_s", measured ? Value(to_seconds(totals.cpu)) : Value()},
          {"page_faults", measured && totals.has_page_faults ? Value(totals.page_faults) : Value()},
          {"timed_count", totals.count - totals.untimed},
          {"cpu_measured_count", totals.cpu_measured},
          {"cpu_estimated_count", totals.cpu_estimated},
          {"failures", totals.failures}};
}

JsonObject kernel_json(const KernelTotals& kernel) {
  const auto time = [&](Nanos LaunchTimes::*which) {
    return kernel.times ? Value(to_seconds(*kernel.times.*which)) : Value();
  };
  const KernelSetup& setup = kernel.setup;
  JsonObject json({{"name", kernel.name},
                   {"signature", kernel.signature.empty() ? Value() : Value(kernel.signature)},
                   {"count", kernel.count},
                   {"device_s", kernel.timed > 0 ? Value(to_seconds(kernel.device_time)) : Value()},
                   {"timed_count", kernel.timed},
                   {"min_s", time(&LaunchTimes::min)},
                   {"median_s", time(&LaunchTimes::median)},
                   {"max_s", time(&LaunchTimes::max)},
                   {"local_memory_bytes", count_or_null(setup.local_bytes)},
                   {"private_memory_bytes", count_or_null(setup.private_bytes)},
                   {"build_options", setup.build_options ? Value(*setup.build_options) : Value()}});
  for (const auto& [key, size] :
       {std::pair("global_size", &setup.global_size), std::pair("local_size", &setup.local_size)})
    size->empty() ? json.set(key, {}) : json.set_integers(key, *size);
  return json;
}

JsonObject verdict_json(const Summary& summary) {
  const RunVerdict& verdict = summary.verdict;
  JsonObject json({{"bound_by", std::string(bound_name(verdict.bound_by))},
                   {"text", verdict.text},
                   {"max_gain_s", to_seconds(verdict.max_gain())}});
  JsonObject times;
  for (std::size_t bound = 0; bound < kBoundCount; ++bound)
    times.set(bound_name(static_cast<Bound>(bound)), to_seconds(verdict.times.values.at(bound)));
  json.set_object("times_s", times);
  json.set_texts("checked", {summary.coverage.checked.begin(), summary.coverage.checked.end()});
  std::vector<JsonObject> unchecked;
  for (const auto& [ids, reason] : summary.coverage.unchecked) {
    for (const std::string_view id : ids)
      unchecked.emplace_back(Fields{{"id", std::string(id)}, {"reason", std::string(reason)}});
  }
  json.set_objects("unchecked", unchecked);
  return json;
}

Fields transfer_fields(const TransferTotals& transfers) {
  return {{"name", transfers.name},
          {"direction", transfers.direction},
          {"pinned", transfers.pinned},
          {"where", text_or_null(transfers.where)},
          {"count", transfers.count},
          {"bytes", transfers.bytes},
          {"copy_s", to_seconds(transfers.time)}};
}

Fields range_fields(const RangeTotals& range, bool has_device_times) {
  return {{"name", range.name},
          {"count", range.count},
          {"wall_s", to_seconds(range.wall)},
          {"waiting_s", to_seconds(range.waited)},
          {"device_s", has_device_times ? Value(to_seconds(range.device_time)) : Value()},
          {"launch_count", range.launch_count},
          {"transfer_count", range.transfer_count},
          {"transfer_bytes", range.transfer_bytes},
          {"allocated_bytes", range.allocated_bytes},
          {"peak_device_bytes", range.peak_device_bytes}};
}

JsonObject totals_json(const Totals& totals, const Summary& slowest,
                       const std::vector<JsonObject>& findings) {
  JsonObject json({{"schema", kSchema},
                   {"wall_s", to_seconds(totals.wall)},
                   {"cpu_s", seconds_or_null(totals.cpu)},
                   {"device_busy_s", seconds_or_null(totals.device_busy)},
                   {"peak_device_bytes", count_or_null(totals.peak_device_bytes)},
                   {"reachable_peak_bytes", count_or_null(totals.reachable_peak_bytes)},
                   {"call_count", totals.call_count},
                   {"launch_count", totals.launch_count},
                   {"transfer_bytes", totals.transfer_bytes},
                   {"device_times_sampled", totals.device_times_sampled}});
  json.set_object("verdict", verdict_json(slowest));
  json.set_objects("findings", findings);
  json.set_objects("calls", objects_of(totals.calls, call_fields));
  json.set_objects("kernels", objects_of(totals.kernels, kernel_json));
  json.set_objects("transfers", objects_of(totals.transfers, transfer_fields));
  json.set_rows("ranges", totals.ranges, [&totals](const RangeTotals& range) {
    return range_fields(range, totals.device_busy.has_value());
  });
  return json;
}

Fields thread_fields(const Run& run, const Thread& thread) {
  constexpr std::array kOrigins{"", "program", "driver", "backstall"};
  const Process& process = run.processes[thread.process];
  const auto origin = static_cast<std::size_t>(
      thread.id == process.main_thread ? trace::ThreadOrigin::kProgram : thread.origin);
  return {{"pid", number(process.pid)},
          {"tid", number(thread.id)},
          {"name", text_or_null(thread.name)},
          {"started_by", text_or_null(origin < kOrigins.size() ? kOrigins.at(origin) : "")},
          {"cpu_s", seconds_or_null(thread.cpu)}};
}

void add_manifest(JsonObject& json, const trace::Manifest& manifest) {
  const std::optional<platform::ProcessResult>& result = manifest.result;
  json.set_texts("command", manifest.command).set("host", manifest.host);
  json.set("rank", manifest.rank ? number(manifest.rank->number) : Value());
  const Value code = result ? number(static_cast<std::uint64_t>(result->termination.code)) : Value();
  const bool is_abnormal = result && result->termination.is_abnormal;
  json.set("exit_code", is_abnormal ? Value() : code).set("signal", is_abnormal ? code : Value());
  const bool has_peak = result && manifest.system.can_measure(platform::SystemDescription::kPeakHostMemory);
  json.set("peak_host_bytes", has_peak ? Value(result->peak_memory_bytes) : Value());
  const auto step = [](Nanos time) { return time > 0 ? Value(to_seconds(time)) : Value(); };
  json.set_object("clocks",
                  JsonObject({{"timer_tick_s", step(manifest.system.timer_tick)},
                              {"sleep_resolution_s", step(manifest.system.sleep_resolution)},
                              {"cpu_clock_resolution_s", step(manifest.system.cpu_clock_resolution)}}));
}

void add_devices_threads_and_fixes(JsonObject& json, const Run& run) {
  json.set_objects("devices", objects_of(run.devices, [&](const Device& device) -> Fields {
                     return {{"name", device.name},
                             {"platform", device.platform},
                             {"driver_version", device.driver_version},
                             {"is_gpu", device.is_gpu()},
                             {"pid", number(run.processes[device.process].pid)}};
                   }));
  json.set_objects(
      "processes", objects_of(run.processes, [](const Process& process) {
        JsonObject object({{"pid", number(process.pid)},
                           {"parent_pid", number(process.parent_pid)},
                           {"cpu_s", seconds_or_null(process.cpu)},
                           {"entered_as", std::string(process.through_layer ? "layer" : "loader")}});
        return std::move(object.set_texts("arguments", process.arguments));
      }));
  json.set_rows("threads", run.threads, [&run](const Thread& thread) { return thread_fields(run, thread); });
  json.set_objects("fixes", objects_of(run.fixes, [](const FixOutcome& fix) -> Fields {
                     return {{"name", fix.name},
                             {"acted", fix.acted},
                             {"stood_aside_because", text_or_null(fix.skip_reason)},
                             {"peak_device_bytes", fix.peak_device_bytes},
                             {"peak_pinned_bytes", fix.peak_pinned_bytes},
                             {"threads", number(fix.threads)}};
                   }));
}

JsonObject run_json(const Member& member) {
  const Run& run = member.run;
  const Summary& summary = member.summary;
  JsonObject json = totals_json(summary, summary, objects_of(summary.findings, finding_json));
  json.set("active_s", imported_of(run) == nullptr ? Value(to_seconds(run.active_time())) : Value());
  json.set("live", run.manifest.is_live);
  if (const std::optional<Excerpt>& part = run.excerpt) {
    json.set_object("part", JsonObject({{"from_s", to_seconds(part->time.begin)},
                                        {"to_s", to_seconds(part->time.end)},
                                        {"range", text_or_null(part->range)},
                                        {"run_s", to_seconds(part->whole_wall)}}));
  } else {
    json.set("part", {});
  }
  json.set("gpu_s", seconds_or_null(summary.gpu_time));
  json.set("recording_cost_s", seconds_or_null(summary.recording_cost));
  json.set_object("wall_parts", parts_json(summary.wall_parts, true));
  json.set_object("cpu_parts", parts_json(summary.cpu_parts, summary.knows_cpu_parts));
  json.set_object("device_parts", parts_json(summary.device_parts, summary.device_busy.has_value()));
  json.set("device_overlap_s", summary.device_busy ? Value(to_seconds(summary.device_overlap)) : Value());
  if (summary.frame_statistics) {
    json.set_object("frames", frames_json(*summary.frame_statistics, summary.device_busy.has_value()));
  } else {
    json.set("frames", {});
  }
  const std::optional<plan::Peak>& driver_peak = summary.context.memory.driver_peak;
  json.set("driver_peak_bytes", driver_peak ? Value(driver_peak->bytes) : Value());
  json.set_rows("peak_allocations", summary.peak_allocations, [&run](const AllocationGroup& group) -> Fields {
    const Allocation& example = run.allocations[group.example];
    const Place place = whole_place_of(run, run.calls[example.created].stack);
    return {{"kind", describe(run, example)},
            {"count", number(group.count)},
            {"bytes", group.bytes},
            {"where", text_or_null(place.site)},
            {"callers", place.callers}};
  });
  json.set_rows("unfinished_calls", summary.unfinished_calls, [&run](const Call* call) -> Fields {
    return {{"name", run.function_of(*call).name},
            {"pid", number(run.processes[run.process_of(*call)].pid)},
            {"tid", number(run.threads[call->thread].id)},
            {"start_s", to_seconds(call->start)},
            {"where", text_or_null(place_of(run, call->stack))}};
  });
  json.set("file", member.file).set("program", program_name(run));
  add_manifest(json, run.manifest);
  add_devices_threads_and_fixes(json, run);
  add_imported(json, run);
  add_channel_graph(json, channel_graph_of(run));
  json.set_texts("notes", summary.notes).set_texts("warnings", run.warnings);
  return json;
}

JsonObject merged_finding_json(const MergedFinding& merged) {
  JsonObject json = finding_json(*merged.finding);
  json.set_object("saves", saving_json(merged.saves)).set("run", merged.member);
  json.set_integers("runs", {merged.members.begin(), merged.members.end()});
  return json;
}

}  // namespace

JsonObject to_json(const Merged& merged) {
  if (merged.is_single()) return run_json(merged.members.front());
  JsonObject json = totals_json(merged.totals, merged.members[merged.slowest].summary,
                                objects_of(merged.findings, merged_finding_json));
  json.set("slowest_run", merged.slowest).set("slowest_by", merged.end_together ? "gpu_s" : "wall_s");
  json.set_texts("warnings", merged.warnings).set_objects("runs", objects_of(merged.members, run_json));
  return json;
}

JsonObject finding_json(const findings::Finding& finding) {
  JsonObject json({{"id", finding.id},
                   {"title", finding.title},
                   {"advice", finding.advice},
                   {"fix", text_or_null(finding.fix)},
                   {"range", text_or_null(finding.range)}});
  std::vector<std::string> sites;
  sites.reserve(finding.where.size());
  for (const Place& place : finding.where) sites.push_back(place.site);
  json.set_texts("where", sites);
  json.set_objects("call_sites", objects_of(finding.where, [](const Place& place) {
                     return Fields{{"site", place.site},
                                   {"callers", place.callers},
                                   {"through", place.through},
                                   {"range", text_or_null(place.range)}};
                   }));
  json.set_object("saves", saving_json(finding.saves));
  JsonObject evidence(finding.evidence);
  for (const auto& [name, rows] : finding.tables) evidence.set_rows(name, rows, std::identity());
  json.set_object("evidence", evidence);
  return json;
}

}  // namespace backstall::report
