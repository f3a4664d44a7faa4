// The rule interop-cost: the time that a compute API takes to acquire objects of a graphics API and to
// release them again. Both directions are called a hand-over.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "findings/beat.hpp"
#include "findings/fix_reach.hpp"
#include "findings/rules.hpp"
#include "model/intervals.hpp"

namespace backstall::findings {

using namespace model;

namespace {

constexpr double kMinShareOfFrame = 0.05;

// The steps of a hand-over in which a driver may wait. Those of an acquire and of a release are kept apart,
// as each ends at its own phase.
enum HandOverStep { kInCall, kInQueue, kBeforeNextCommand, kInWaitForIt, kHandOverSteps };

// The acquires and releases of one process.
class HandOvers {
 public:
  HandOvers(const Run& run, Index process) : run_(run) {
    for (const Index index : run.calls_by_start) {
      const Call& call = run.calls[index];
      if (run.process_of(call) != process) continue;
      if (call.first_command != kNone) follow_enqueue(call);
      // If a wait for a hand-over goes on after the command has ended, that time is the hand-over's too.
      if (call.awaited != kNone &&
          run.acquires_or_releases_shared(run.calls[run.commands[call.awaited].call]))
        add_time(run.calls[run.commands[call.awaited].call], kInWaitForIt,
                 {std::max(call.start, run.commands[call.awaited].end), call.end()});
    }
    for (TimeSet* times :
         {&handing_over_, &graphics_work_, &graphics_work_or_hand_over_, &work_, &work_or_hand_over_})
      times->close();
    for (std::vector<Interval>& times : slow_steps_) std::ranges::sort(times, {}, &Interval::end);
  }

  // The time in hand-overs during which no other work ran.
  [[nodiscard]] Nanos cost() const { return work_or_hand_over_.total() - work_.total(); }
  // The time in hand-overs during which graphics work ran.
  [[nodiscard]] Nanos wait_for_graphics() const {
    return handing_over_.total() + graphics_work_.total() - graphics_work_or_hand_over_.total();
  }
  [[nodiscard]] Nanos span() const { return handing_over_.span().length(); }
  // The beat on which one of the costliest steps ends. A step that mostly overlaps other work is waiting for
  // that work.
  [[nodiscard]] std::optional<Beat> beat_near(Nanos period) const {
    // A single stall, such as the compilation at a first launch, must not outweigh what happens in each
    // round.
    const auto weight_of = [period](const std::vector<Interval>& times) {
      Nanos sum = 0;
      for (const Interval& time : times) sum += std::min(time.length(), 4 * period);
      return sum;
    };
    Nanos heaviest = 0;
    for (const std::vector<Interval>& times : slow_steps_) heaviest = std::max(heaviest, weight_of(times));
    for (const std::vector<Interval>& times : slow_steps_) {
      const Nanos weight = weight_of(times);
      if (weight < heaviest / 2 || cost() < weight / 2) continue;
      if (const std::optional<Beat> beat = find_beat(times, period)) return beat;
    }
    return std::nullopt;
  }

  std::string compute_api;
  std::uint64_t rounds = 0;
  ReallocVector<Index> extra_calls;  // Each could have been merged with the call before it.
  std::uint64_t unused_objects = 0;
  CallSiteWeights places;

 private:
  void add_time(const Call& hand_over, HandOverStep step, Interval time) {
    const bool acquires = run_.function_of(hand_over).has(trace::FunctionInfo::kAcquiresShared);
    if (time.length() >= kMillisecond) slow_steps_.at(2 * step + (acquires ? 0 : 1)).push_back(time);
    for (TimeSet* times : {&handing_over_, &graphics_work_or_hand_over_, &work_or_hand_over_})
      times->add(time);
  }

  void follow_enqueue(const Call& call) {
    if (call.operation == trace::Operation::kOrder) return;
    if (run_.acquires_or_releases_shared(call)) return follow_hand_over(call);
    for (const Command& command : run_.commands_of(call)) follow_work(call, command);
  }

  void follow_work(const Call& call, const Command& command) {
    work_.add({command.start, command.end});
    work_or_hand_over_.add({command.start, command.end});
    if (run_.is_graphics(call)) {
      graphics_work_.add({command.start, command.end});
      graphics_work_or_hand_over_.add({command.start, command.end});
      return;
    }
    // Some drivers give an acquire no time of its own, and start what follows it late.
    const Index device = run_.device_of(command);
    if (command.previous != kNone && command.timed && device != kNone &&
        run_.acquires_or_releases_shared(run_.calls[run_.commands[command.previous].call]) &&
        run_.devices[device].is_gpu()) {
      add_time(run_.calls[run_.commands[command.previous].call], kBeforeNextCommand,
               {std::max(run_.commands[command.previous].end, call.end()), command.start});
    }
    for (const Index use : run_.uses_of(command)) acquired_and_unused_.erase(use);
    // Such a command, as the launch of a command buffer, may have used any of the objects.
    if (run_.function_of(call).has(trace::FunctionInfo::kHidesUses) ||
        run_.api_of(call).has(trace::ApiInfo::kRawPointers))
      acquired_and_unused_.clear();
    last_hand_over_ = trace::kNoFunction;
  }

  void follow_hand_over(const Call& call) {
    compute_api = run_.api_of(call).name;
    const bool acquires = run_.function_of(call).has(trace::FunctionInfo::kAcquiresShared);
    const Index queue = run_.commands[call.first_command].queue;
    if (std::exchange(last_hand_over_, call.function) == call.function && last_queue_ == queue) {
      extra_calls.push_back(run_.index_of(call));
    } else if (acquires) {
      ++rounds;
    }
    last_queue_ = queue;
    add_time(call, kInCall, {call.start, call.end()});
    Nanos time = call.duration;
    for (const Command& command : run_.commands_of(call)) {
      add_time(call, kInQueue, {std::max(call.start, run_.ready_time(command)), command.end});
      time += command.duration();
      for (const Index use : run_.uses_of(command)) {
        if (acquires && use != kNone) acquired_and_unused_.insert(use);
        if (!acquires) unused_objects += acquired_and_unused_.erase(use);
      }
    }
    places.add(call, time);
  }

  const Run& run_;
  TimeSet handing_over_;
  TimeSet graphics_work_;
  TimeSet graphics_work_or_hand_over_;
  TimeSet work_;
  TimeSet work_or_hand_over_;
  std::array<std::vector<Interval>, 2 * kHandOverSteps> slow_steps_;
  std::set<Index> acquired_and_unused_;
  trace::FunctionId last_hand_over_ = trace::kNoFunction;  // None once other work has followed it.
  Index last_queue_ = kNone;
};

// Both are set if the hand-overs fit both.
struct HandOverBeats {
  HandOverBeats(const HandOvers& found, const platform::SystemDescription& system) {
    // The scheduler's own delays would hide a shorter beat.
    constexpr Nanos kMinPeriod = 4 * kMillisecond;
    if (system.timer_tick >= kMinPeriod) tick = found.beat_near(system.timer_tick);
    if (system.display_period >= kMinPeriod) frame = found.beat_near(system.display_period);
  }

  [[nodiscard]] Fields evidence() const {
    const std::optional<Beat> beat = tick ? tick : frame;
    const char* name = !frame ? "timer-tick" : tick ? "tick-or-frame" : "display-frame";
    return {{"ends_on", beat ? Value(std::string(name)) : Value()},
            {"period_s", beat ? Value(to_seconds(beat->period)) : Value()},
            {"share_on_period", beat ? Value(beat->share_on_beat) : Value()}};
  }

  std::optional<Beat> tick;
  std::optional<Beat> frame;
};

std::vector<Diagnosis> diagnoses_of(const Run& run, const HandOvers& found, const HandOverBeats& beats) {
  std::vector<Diagnosis> all;
  if (!found.extra_calls.empty()) {
    all.push_back({Cause::kSeparateAcquires,
                   found.compute_api,
                   {{"extra_calls", count_text(found.extra_calls.size(), "extra call")}}});
  }
  if (found.unused_objects > 0)
    all.push_back(
        {Cause::kUnusedAcquire, found.compute_api, {{"times", count_text(found.unused_objects, "time")}}});
  const Cause cause = beats.tick && beats.frame ? Cause::kWaitsForTickOrFrame
                      : beats.tick              ? Cause::kWaitsForTimerTick
                      : beats.frame             ? Cause::kWaitsForDisplayFrame
                                                : Cause::kCostlyAcquires;
  const platform::SystemDescription& system = run.manifest.system;
  all.push_back({cause,
                 found.compute_api,
                 {{"tick", time_text(system.timer_tick)}, {"frame", time_text(system.display_period)}}});
  if (cause == Cause::kWaitsForTimerTick && FixReach(run).can_shorten_tick())
    all.push_back({Cause::kTickCanBeShortened, found.compute_api});
  return all;
}

// If the process's drawing was not recorded, this is the first graphics API that the recording describes.
std::string graphics_api_of(const Run& run, Index process) {
  for (const Device& device : run.devices) {
    if (device.process == process && run.is_graphics(device)) return run.api_of(device).name;
  }
  for (const trace::ApiInfo& api : run.functions.apis()) {
    if (api.has(trace::ApiInfo::kGraphics)) return api.name;
  }
  return "graphics";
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
    if (found.rounds < 4 || share < kMinShareOfFrame || !time_matters(run, cost)) continue;
    const auto rounds = static_cast<Nanos>(found.rounds);
    const Nanos graphics_wait = found.wait_for_graphics() / rounds;
    const std::string graphics_api = graphics_api_of(run, process);
    const HandOverBeats beats(found, run.manifest.system);
    Finding finding{
        .title = fmt::format("Handing objects from {} to {} and back took {} each of {}, {} of the frame{}",
                             graphics_api, found.compute_api, time_text(cost / rounds),
                             count_text(found.rounds, "time"), percent_text(share),
                             graphics_wait > 0 ? fmt::format("; the wait for earlier {} work took another {}",
                                                             graphics_api, time_text(graphics_wait))
                                               : ""),
        .diagnoses = diagnoses_of(run, found, beats),
        .where = found.places.heaviest(run),
        .moments = found.places.moments(),
        .evidence = {{"count", found.rounds},
                     {"hand_over_s", to_seconds(cost / rounds)},
                     {std::string(context.advisor.terms_of(graphics_api).wait_field),
                      to_seconds(graphics_wait)},
                     {"cost_s", to_seconds(cost)},
                     {"share_of_frame", share},
                     {"extra_calls", found.extra_calls.size()},
                     {"unused_objects", found.unused_objects}},
        .cost = cost,
    };
    for (auto& field : beats.evidence()) finding.evidence.push_back(std::move(field));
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
