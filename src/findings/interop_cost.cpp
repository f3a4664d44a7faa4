#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "findings/finding.hpp"
#include "model/intervals.hpp"

namespace backstall::findings {

using namespace model;

namespace {

constexpr double kMinShareOfFrame = 0.05;

// The acquires and releases of one process.
class HandOvers {
 public:
  HandOvers(const Run& run, Index process) : run_(run) {
    for (const Index index : run.calls_by_start) {
      const Call& call = run.calls[index];
      if (run.process_of(call) != process) continue;
      if (call.first_command != kNone) follow_command(call);
      // What is left of a wait once the release has ended is the release's doing.
      if (call.awaited != kNone &&
          run.acquires_or_releases_shared(run.calls[run.commands[call.awaited].call]))
        add_time({std::max(call.start, run.commands[call.awaited].end), call.end()});
    }
    for (TimeSet* times : {&handing_over_, &gl_work_, &gl_work_or_hand_over_, &work_, &work_or_hand_over_})
      times->close();
  }

  // The time in them during which no work ran.
  [[nodiscard]] Nanos cost() const { return work_or_hand_over_.total() - work_.total(); }
  [[nodiscard]] Nanos wait_for_gl() const {
    return handing_over_.total() + gl_work_.total() - gl_work_or_hand_over_.total();
  }
  [[nodiscard]] Nanos span() const { return handing_over_.span().length(); }

  std::uint64_t rounds = 0;
  ReallocVector<Index> extra_calls;  // Those that could have joined the one before them.
  std::uint64_t unused_objects = 0;
  CallSiteWeights places;

 private:
  void add_time(Interval time) {
    for (TimeSet* times : {&handing_over_, &gl_work_or_hand_over_, &work_or_hand_over_}) times->add(time);
  }

  void follow_command(const Call& call) {
    const Command& command = run_.commands[call.first_command];
    if (call.operation == trace::Operation::kOrder) return;
    if (run_.acquires_or_releases_shared(call)) return follow_hand_over(call, command);
    work_.add({command.start, command.end});
    work_or_hand_over_.add({command.start, command.end});
    if (run_.is_graphics(call)) {
      gl_work_.add({command.start, command.end});
      gl_work_or_hand_over_.add({command.start, command.end});
      return;
    }
    // Some drivers give an acquire no time of its own, and start what follows it late.
    const Index device = run_.device_of(command);
    if (command.previous != kNone && command.timed && device != kNone &&
        run_.acquires_or_releases_shared(run_.calls[run_.commands[command.previous].call]) &&
        run_.devices[device].is_gpu()) {
      add_time({std::max(run_.commands[command.previous].end, call.end()), command.start});
    }
    for (const Index use : run_.uses_of(command)) acquired_and_unused_.erase(use);
    // A command buffer names its objects where we do not look.
    if (run_.function_of(call).has(trace::FunctionInfo::kHidesUses)) acquired_and_unused_.clear();
    last_ = trace::kNoFunction;
  }

  void follow_hand_over(const Call& call, const Command& command) {
    add_time({call.start, call.end()});
    add_time({std::max(call.start, run_.ready_time(command)), command.end});
    places.add(call, call.duration + command.duration());
    const bool acquires = run_.function_of(call).has(trace::FunctionInfo::kAcquiresShared);
    if (std::exchange(last_, call.function) == call.function && last_queue_ == command.queue) {
      extra_calls.push_back(command.call);
    } else if (acquires) {
      ++rounds;
    }
    last_queue_ = command.queue;
    for (const Index use : run_.uses_of(command)) {
      if (acquires && use != kNone) acquired_and_unused_.insert(use);
      if (!acquires) unused_objects += acquired_and_unused_.erase(use);
    }
  }

  const Run& run_;
  TimeSet handing_over_;
  TimeSet gl_work_;
  TimeSet gl_work_or_hand_over_;
  TimeSet work_;
  TimeSet work_or_hand_over_;
  std::set<Index> acquired_and_unused_;
  trace::FunctionId last_ = trace::kNoFunction;
  Index last_queue_ = kNone;
};

std::string advice_on(const HandOvers& found) {
  std::string advice;
  if (!found.extra_calls.empty())
    advice += fmt::format("Objects are acquired or released one by one ({}): name them all in one call. ",
                          count_text(found.extra_calls.size(), "extra call"));
  if (found.unused_objects > 0)
    advice += fmt::format("An object was acquired and never used, {}: leave it out. ",
                          count_text(found.unused_objects, "time"));
  return advice +
         "Hand over once a frame, and do the passes that follow each other in one API. backstall doctor "
         "tells whether this driver's cost is a copy, which smaller objects cut, or a fixed tick.";
}

}  // namespace

void find_interop_cost(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  std::set<Index> processes;
  for (const Command& command : run.commands) {
    if (run.acquires_or_releases_shared(run.calls[command.call]))
      processes.insert(run.process_of(run.calls[command.call]));
  }
  for (const Index process : processes) {
    HandOvers found(run, process);
    const Nanos cost = found.cost();
    const double share = share_of(cost, found.span());
    if (found.rounds < 4 || share < kMinShareOfFrame || !matters_in(run, cost)) continue;
    const auto rounds = static_cast<Nanos>(found.rounds);
    const Nanos gl_wait = found.wait_for_gl() / rounds;
    Finding finding{
        .id = "interop-cost",
        .title = fmt::format(
            "Handing objects from OpenGL to OpenCL and back took {} each of {}, {} of the frame{}",
            time_text(cost / rounds), count_text(found.rounds, "time"), percent_text(share),
            gl_wait > 0 ? "; the wait for earlier OpenGL work took another " + time_text(gl_wait) : ""),
        .advice = advice_on(found),
        .where = found.places.heaviest(run),
        .moments = found.places.moments(),
        .evidence = {{"count", found.rounds},
                     {"hand_over_s", to_seconds(cost / rounds)},
                     {"gl_wait_s", to_seconds(gl_wait)},
                     {"cost_s", to_seconds(cost)},
                     {"share_of_frame", share},
                     {"extra_calls", found.extra_calls.size()},
                     {"unused_objects", found.unused_objects}},
    };
    // What the rest of the advice would save depends on how the program is rebuilt.
    if (!found.extra_calls.empty()) {
      finding.what_if = [calls = std::move(found.extra_calls)](WhatIf& changes) {
        for (const Index call : calls) changes.remove_call(call);
      };
    }
    findings.push_back(std::move(finding));
  }
}

}  // namespace backstall::findings
