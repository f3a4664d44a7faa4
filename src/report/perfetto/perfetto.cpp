#include "report/perfetto/perfetto.hpp"

#include "report/perfetto/trace_writer.hpp"
#include "report/timeline.hpp"
#include "report/wording.hpp"

namespace backstall::report {
namespace {

using namespace model;

// Puts one run into a trace.
class RunExport {
 public:
  RunExport(TraceWriter& trace, const Merged& merged, std::size_t number)
      : trace_(trace),
        member_(merged.members[number]),
        run_(member_.run),
        timeline_(member_.summary),
        names_(timeline_.names.size()),
        sites_(run_.stacks.size()),
        first_flow_((std::uint64_t{number} << 32) + 1) {
    const std::string prefix = merged.is_single() ? "" : member_.label + ": ";
    for (Index index = 0; index < std::max<std::size_t>(run_.processes.size(), 1); ++index) {
      const std::uint32_t pid = index < run_.processes.size() ? run_.processes[index].pid : 0;
      processes_.push_back(trace_.add_process(pid, prefix + process_name(run_, index)));
    }
  }

  void write() {
    for (const Track& track : timeline_.tracks) write_track(track);
    // Free the timeline's spans before writing the memory counters, which lowers the peak memory use.
    timeline_.tracks.clear();
    write_memory("Device memory", member_.summary.context.memory.held);
    if (member_.summary.reachable_peak_bytes)
      write_memory("Device memory needed", member_.summary.context.memory.needed_on_device());
    for (const findings::Finding& finding : member_.summary.findings) write_finding(finding);
  }

 private:
  using Id = TraceWriter::Id;

  [[nodiscard]] Interval shifted(Interval time) const {
    return {time.begin + member_.offset, time.end + member_.offset};
  }

  Id name_id(Index name) {
    if (names_[name] == 0) names_[name] = trace_.add_name(timeline_.names[name]);
    return names_[name];
  }

  void describe_call(Index index, TraceWriter::Slice& slice) {
    const Call& call = run_.calls[index];
    flows_.clear();
    for (const Command& command : run_.commands_of(call)) {
      if (is_on_timeline(run_, command)) flows_.push_back(first_flow_ + run_.index_of(command));
    }
    slice.starts_flows = flows_;
    if (!call.returned) slice.arguments.emplace_back("returned", false);
    if (run_.failed(call)) slice.arguments.emplace_back("error", error_text(run_.status_of(call)));
    if (call.stack == kNone) return;
    if (!sites_[call.stack]) sites_[call.stack] = place_of(run_, call.stack);
    if (!sites_[call.stack]->empty()) slice.arguments.emplace_back("where", *sites_[call.stack]);
  }

  void describe_command(Index index, TraceWriter::Slice& slice) const {
    const Command& command = run_.commands[index];
    slice.ends_flow = first_flow_ + index;
    if (!command.timed) slice.arguments.emplace_back("estimated", true);
    if (command.transfer != kNone)
      slice.arguments.emplace_back("bytes", run_.transfers[command.transfer].host.bytes());
  }

  void write_track(const Track& track) {
    const Id process = processes_[track.process];
    if (!track.states.empty()) {
      const Id states = trace_.add_track(process, track.name + " state");
      for (const Span& span : track.states) {
        TraceWriter::Slice slice{shifted(span.time), name_id(span.name)};
        if (run_.can_measure(platform::SystemDescription::kThreadCpu))
          slice.arguments.emplace_back("cpu_percent", std::uint64_t{span.cpu_percent});
        trace_.add_slice(states, slice);
      }
    }
    const bool is_thread = track.kind == Track::Kind::kThread;
    for (const Lane& lane : track.lanes) {
      const Id id = trace_.add_track(
          process, is_thread || track.detail.empty() ? track.name : track.name + " (" + track.detail + ")");
      for (const Span& span : lane) {
        TraceWriter::Slice slice{shifted(span.time), name_id(span.name)};
        if (span.call != kNone && is_thread) describe_call(span.call, slice);
        if (span.command != kNone) describe_command(span.command, slice);
        trace_.add_slice(id, slice);
      }
    }
  }

  void write_memory(std::string_view name, const plan::Lifetimes& lifetimes) {
    std::vector<ReallocVector<Index>> by_process(processes_.size());
    for (Index index = 0; index < lifetimes.count; ++index)
      by_process[run_.process_of(run_.calls[run_.allocations[index].created])].push_back(index);
    for (std::size_t process = 0; process < by_process.size(); ++process) {
      const ReallocVector<Index>& own = by_process[process];
      const Levels levels =
          levels_of({static_cast<Index>(own.size()), [&](Index i) { return lifetimes[own[i]]; }});
      if (levels.empty()) continue;
      const Id counter = trace_.add_byte_counter(processes_[process], name);
      for (const auto& [time, bytes] : levels) trace_.add_count(counter, time + member_.offset, bytes);
    }
  }

  void write_finding(const findings::Finding& finding) {
    const Id name = trace_.add_name(finding.id);
    std::vector<Interval> moments = moments_of(finding, run_);
    std::ranges::sort(moments, {}, &Interval::begin);
    Track marks;
    for (const Interval& moment : moments) marks.place({moment});
    for (const Lane& lane : marks.lanes) {
      const Id track = trace_.add_track(processes_.front(), "Findings");
      for (const Span& mark : lane) {
        trace_.add_slice(track, {.time = shifted(mark.time),
                                 .name = name,
                                 .arguments = {{"title", finding.title},
                                               {"range", finding.range},
                                               {"saving", saving_text(finding.saves)},
                                               {"advice", finding.advice}}});
      }
    }
  }

  TraceWriter& trace_;
  const Member& member_;
  const Run& run_;
  Timeline timeline_;
  std::vector<Id> processes_;
  std::vector<Id> names_;
  std::vector<std::optional<std::string>> sites_;  // Indexed by call stack.
  Id first_flow_;          // Each command has a flow, which Perfetto draws as an arrow from its call.
  std::vector<Id> flows_;  // The flows that start at the call that is being written.
};

}  // namespace

void write_perfetto(const Merged& merged, const Sink& sink) {
  TraceWriter trace(sink);
  for (std::size_t number = 0; number < merged.members.size(); ++number)
    RunExport(trace, merged, number).write();
  trace.flush();
}

}  // namespace backstall::report
