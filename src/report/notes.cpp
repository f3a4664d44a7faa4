#include "report/notes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "model/coarse_cpu.hpp"
#include "model/notes.hpp"
#include "model/pauses.hpp"
#include "report/wording.hpp"

namespace backstall::report {
namespace {

using namespace model;

// "A or B". A damaged recording may have lost its table of functions, and with it the names.
std::string recorded_api_names(const Run& run) {
  std::vector<std::string> names;
  for (const trace::ApiInfo& api : run.functions.apis()) {
    if (api.id != 0) names.push_back(api.name);
  }
  return names.empty() ? "a GPU API" : joined(names, " or ");
}

// It gives no cause if another note or a warning does.
std::string no_calls_note(const Run& run) {
  if (run.excerpt && (!run.calls.empty() || run.manifest.kept_from > 0))
    return "The program made no GPU call in this part of the run.";
  if (run.manifest.is_live) return "The program has made no GPU call yet.";
  std::string none = "The program made no GPU call that Backstall could see.";
  if (!run.manifest.unrecorded.empty() && run.manifest.why_empty.empty()) return none;
  if (run.manifest.missing_processes > 0 || !run.warnings.empty()) return none;
  if (!run.manifest.why_empty.empty()) return none + " " + joined(run.manifest.why_empty, " ");
  return fmt::format(
      "{} Backstall saw no process load {}. The program may have that turned off, or hand its work to a "
      "process that was already running.",
      none, recorded_api_names(run));
}

std::string excerpt_note(const Run& run) {
  const Excerpt& part = *run.excerpt;
  if (run.wall == 0 && run.manifest.kept_from > 0)
    return fmt::format("Recording begins at {}, and the program {} {}.", time_text(run.manifest.kept_from),
                       run.manifest.is_live ? "has so far run for" : "ran for only",
                       time_text(part.whole_wall));
  const std::string span =
      fmt::format("from {:.3f} s to {:.3f} s", to_seconds(part.time.begin), to_seconds(part.time.end));
  const std::string whole =
      run.manifest.is_live ? "a run that is still going on" : "a run of " + time_text(part.whole_wall);
  if (!part.range.empty()) {
    return fmt::format(
        "This report covers the ranges \"{}\" and their work on the device, {} in {}. Its times count as if "
        "they followed each other without a gap.",
        part.range, span, whole);
  }
  return fmt::format("This report covers the time {} of {}.{}{}", span, whole,
                     part.time.begin > 0 ? " Its times count from the start of that part." : "",
                     part.time.begin > 0 && part.time.begin == run.manifest.kept_from
                         ? " Earlier calls were not kept."
                         : "");
}

std::string cache_note(const Summary& summary) {
  const MemoryUse& memory = summary.context.memory;
  const auto [framework, bytes] =
      summary.context.frameworks.cached_part_of(alive_at(memory.held, memory.held_peak.time));
  if (!findings::memory_matters(memory.held_peak.bytes, bytes)) return {};
  return fmt::format(
      "{} reserved {} of the peak for its cache, and Backstall cannot see how much of that was in use.{}{}",
      framework->name, bytes == memory.held_peak.bytes ? "all" : bytes_text(bytes),
      framework->memory_hint.empty() ? "" : " ", framework->memory_hint);
}

// Importing a framework can take longer than all the work of a short script, and then hides that work in the
// verdict. So this points to the stretch between two long pauses in which the device worked most.
std::string busiest_part_note(const Summary& summary) {
  constexpr Nanos kStep = 10 * kMillisecond;
  const Run& run = summary.run;
  if (run.excerpt || !summary.context.frameworks.any()) return {};
  std::vector<Interval> stretches{{0, run.recorded_wall()}};
  for (const Interval& pause : pauses_in(run)) {
    if (pause.length() < kSecond / 2) continue;
    stretches.back().end = pause.begin;
    stretches.push_back({pause.end, run.recorded_wall()});
  }
  const BusyTimes& busy = summary.context.device_busy;
  const Interval most =
      *std::ranges::max_element(stretches, {}, [&](Interval each) { return busy.within(each); });
  if (busy.within(most) <= busy.total() / 2 || most.length() > run.recorded_wall() / 2) return {};
  return fmt::format(
      "The device did most of its work in {} of this run. For a verdict on that part, use backstall report "
      "--from {:.2f} --to {:.2f}.",
      time_text(most.length()), to_seconds(most.begin / kStep * kStep),
      to_seconds((most.end / kStep + 1) * kStep));
}

// Jobs of several ranks are usual in such an API. A card that several processes use counts once for each.
std::string several_gpus_note(const Run& run) {
  std::set<Index> used;
  for (const Command& command : run.commands) {
    const Index device = run.device_of(command);
    if (device != kNone && run.api_of(run.devices[device]).has(trace::ApiInfo::kRawPointers))
      used.insert(device);
  }
  if (used.size() < 2) return {};
  return "Several GPUs or processes ran commands. The device counts as busy while any of them worked, and "
         "memory and the costs of findings are summed over them.";
}

std::uint64_t calls_with_estimated_cpu(const Run& run) {
  std::uint64_t count = 0;
  for (const FunctionTotals& totals : run.totals) count += totals.cpu_estimated;
  return count;
}

}  // namespace

std::string cost_note(const Summary& summary) {
  const Nanos cost = summary.recording_cost.value_or(0);
  const double slowdown = share_of(cost, summary.wall - cost);
  if (slowdown <= 0.1 || cost < 10 * kMillisecond) return {};
  return fmt::format(
      "Recording took about {} of this run's {}, counting what it added inside the calls, which can have "
      "made it {} longer. Predicted savings leave "
      "that out.",
      time_text(cost), time_text(summary.wall), percent_text(slowdown));
}

std::vector<std::string> notes_on(const Summary& summary) {
  const Run& run = summary.run;
  std::vector<std::string> notes = notes_of(run);
  if (imported_of(run) != nullptr) return notes;
  if (run.excerpt) notes.insert(notes.begin(), excerpt_note(run));
  if (run.call_count() == 0) {
    notes.push_back(no_calls_note(run));
  } else if (run.found_no_driver()) {
    const auto call = std::ranges::find_if(run.calls, [&](const Call& each) {
      return run.status_of(each).status_class == trace::StatusClass::kNoDriver;
    });
    const findings::ApiTerms terms =
        summary.context.advisor.terms_of(call != run.calls.end() ? run.api_of(*call).name : "");
    notes.push_back(fmt::format("The program asked for {}, but {}.", terms.platform, no_driver_message(run)));
  } else if (run.queues.empty() && !run.manifest.is_live) {
    notes.push_back("The program asked about " + recorded_api_names(run) +
                    " but gave no device any work. It may have found none that it accepts.");
  }
  const auto serialised = std::ranges::find_if(
      run.devices, [](const Device& device) { return device.has(trace::Device::kSerialisesWhenTimed); });
  if (serialised != run.devices.end()) {
    notes.push_back(fmt::format(
        "Recording turns profiling on in every queue, and {} then waits for each command before it starts "
        "the next. The program may run faster without Backstall, and its device be idle for less time.",
        serialised->platform));
  }
  for (std::string& note : std::array{busiest_part_note(summary), cache_note(summary), several_gpus_note(run),
                                      cost_note(summary)}) {
    if (!note.empty()) notes.push_back(std::move(note));
  }
  if (summary.collective_time > summary.device_busy.value_or(0) / 20) {
    notes.push_back("Collective kernels took " + time_text(summary.collective_time) +
                    ". That includes their wait for the slowest process.");
  }
  if (cpu_step_of(run) > 0 && run.call_count() > 0) {
    notes.push_back("This system's CPU clock moves in steps of " + time_text(cpu_step_of(run)) +
                    ", so the CPU time of a call is an average over similar calls, or unknown.");
  } else if (const std::uint64_t estimated = calls_with_estimated_cpu(run); estimated >= 100) {
    notes.push_back("CPU times are sampled: those of " + count_text(estimated, "short call") +
                    " are estimated from similar calls.");
  }
  if (summary.device_overlap > summary.device_busy.value_or(kMaxTimeSpan) / 50) {
    notes.push_back(fmt::format(
        "Commands {} at the same time, so the device's parts add up to {} more than its busy time.",
        run.queues.size() > 1 ? "of different queues ran" : "ran", time_text(summary.device_overlap)));
  }
  if (summary.work_commands > 0 && summary.timed_commands == 0) {
    notes.emplace_back("No command was timed, so the device's times are unknown.");
  } else if (summary.device_times_sampled) {
    notes.push_back("Device times are sampled: " + count_text(summary.timed_commands, "command") +
                    " timed, " + count_text(summary.work_commands - summary.timed_commands, "other") +
                    " estimated from those.");
  }
  if (std::ranges::any_of(run.commands,
                          [](const Command& each) { return each.is_part && each.kernel != kNone; })) {
    notes.push_back(
        "Graphs are timed as a whole. A kernel in a graph is estimated from equal launches outside graphs, "
        "which leaves " +
        time_text(summary.time_of_no_node) +
        " of the graphs' time to no kernel. Kernels in conditional nodes are not counted.");
  }
  return notes;
}

std::string no_driver_message(const Run& run) {
  for (const Call& call : run.calls) {
    if (run.status_of(call).status_class != trace::StatusClass::kNoDriver) continue;
    if (const std::string& message = run.api_of(call).no_driver_message; !message.empty()) return message;
  }
  return "no driver was found";
}

}  // namespace backstall::report
