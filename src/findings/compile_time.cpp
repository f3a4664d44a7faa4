// The rule compile-time: compiling takes a real share of the run, or makes frames late.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/statistics.hpp"
#include "findings/rebuild.hpp"
#include "findings/rules.hpp"
#include "model/frames.hpp"
#include "model/intervals.hpp"

namespace backstall::findings {

using namespace model;

namespace {

// The compilations that have one cause.
struct CompileCause {
  const char* name;    // For the evidence.
  const char* clause;  // For the title.
  Cause cause;
  std::vector<Compilation> compilations;
  Nanos time = 0;
};

// For each build, whether it differs only in numbers from an earlier one. A few builds with different options
// are how programs specialise a kernel, so it takes more of those than of edited sources.
std::vector<bool> builds_with_other_constants(const Run& run, const std::vector<bool>& repeated) {
  constexpr std::size_t kMinSources = 4;
  constexpr std::size_t kMinOptions = 8;
  std::map<std::pair<Index, std::uint64_t>, std::vector<Index>> alike;
  for (Index index = 0; index < run.builds.size(); ++index) {
    const Build& build = run.builds[index];
    if (build.skeleton != 0 && !repeated[index])
      alike[{run.process_of(run.calls[build.call]), build.skeleton}].push_back(index);
  }
  std::vector<bool> differs(run.builds.size());
  for (const auto& [key, builds] : alike) {
    std::set<std::uint64_t> texts;
    for (const Index build : builds) texts.insert(run.builds[build].text);
    if (texts.size() < kMinSources && builds.size() < kMinOptions) continue;
    for (const Index build : std::span(builds).subspan(1)) differs[build] = true;
  }
  return differs;
}

// The frames that took twice the usual time, and lost at least half of the excess to compiling.
std::vector<Interval> late_frames(const AnalysisContext& context, const TimeSet& compiling) {
  constexpr Nanos kMinDelay = 8 * kMillisecond;
  std::vector<Interval> frames;
  for_each_frame(context.run, context.device_busy,
                 [&](const ShownFrame& frame) { frames.push_back(frame.time); });
  if (frames.empty()) return frames;
  std::vector<double> lengths(frames.size());
  std::ranges::transform(frames, lengths.begin(),
                         [](Interval frame) { return static_cast<double>(frame.length()); });
  const auto usual = static_cast<Nanos>(median(std::move(lengths)));
  // The first frame is often a part of starting up.
  frames.erase(frames.begin());
  std::erase_if(frames, [&](Interval frame) {
    const Nanos delay = frame.length() - usual;
    return delay < std::max(usual, kMinDelay) || compiling.within(frame) < delay / 2;
  });
  return frames;
}

// A compiler loads its libraries in its first build, which takes PoCL up to a second. If the source was
// short, that start is all that the build did.
Nanos compiler_start(const Run& run) {
  constexpr std::uint32_t kMaxShortSource = 2048;
  constexpr Nanos kMaxStart = 1500 * kMillisecond;
  if (run.builds.empty()) return 0;
  const Build& first = run.builds.front();
  const bool is_short = first.source_bytes > 0 && first.source_bytes <= kMaxShortSource;
  return is_short ? std::min<Nanos>(run.calls[first.call].duration, kMaxStart) : 0;
}

// Every program compiles as it starts, so a short time must be most of the run. Loading and setting up do not
// count as the run here, as they would hide the compiling in a short one.
bool is_real_share(const Run& run, Nanos time, std::size_t programs) {
  const Nanos start = compiler_start(run);
  if (time - start < 250 * kMillisecond) return false;
  UnionLength setting_up;
  Interval calls{run.calls[run.calls_by_start.front()].start, 0};
  for (const Index index : run.calls_by_start) {
    const Call& call = run.calls[index];
    calls.end = std::max(calls.end, call.end());
    if (call.operation == trace::Operation::kSetup || run.function_of(call).has(trace::FunctionInfo::kSetsUp))
      setting_up.add({call.start, call.end()});
  }
  const bool is_much = time >= 5 * kSecond || programs >= 8;
  return time >= run.active_time() / 4 &&
         (is_much || share_of(time - start,
                              calls.length() - run.idle_time_in(calls) - setting_up.total() - start) >= 0.7);
}

}  // namespace

void find_compile_time(const AnalysisContext& context, Findings& findings) {
  const Run& run = context.run;
  // The first three are in the order of Compilation::Trigger.
  std::array causes{
      CompileCause{"first-build", "in first builds", Cause::kFirstBuild},
      CompileCause{"binary-query", "in queries for a program's binary", Cause::kBinaryQuery},
      CompileCause{"first-launch", "at a kernel's first launch or draw", Cause::kCompiledAtFirstLaunch},
      CompileCause{"constants", "for sources that differ only in a constant", Cause::kConstantInSource}};
  auto& [first_builds, binary_queries, first_launches, constants] = causes;
  const std::vector<bool> repeated = repeated_builds(run);
  const std::vector<bool> has_other_constants = builds_with_other_constants(run, repeated);
  TimeSet compiling;
  std::set<Index> programs;
  for (const Compilation& compilation : run.compilations) {
    if (compilation.build != kNone && repeated[compilation.build]) continue;
    CompileCause& cause = compilation.build != kNone && has_other_constants[compilation.build]
                              ? constants
                              : causes.at(compilation.trigger);
    cause.compilations.push_back(compilation);
    cause.time += compilation.time.length();
    compiling.add(compilation.time);
    programs.insert(compilation.build);
  }
  compiling.close();
  programs.erase(kNone);
  const std::vector<Interval> late = late_frames(context, compiling);
  const bool delays_frames =
      late.size() >= 2 || (late.size() == 1 && late.front().length() >= 100 * kMillisecond);
  const bool constants_matter = time_matters(run, constants.time) && constants.time >= run.active_time() / 10;
  if (!delays_frames && !constants_matter && !is_real_share(run, compiling.total(), programs.size())) return;

  // A first build is what people expect, so any other cause that has a third of the time is the news.
  const CompileCause& other =
      *std::ranges::max_element(std::span(causes).subspan(1), {}, &CompileCause::time);
  const CompileCause& main =
      constants_matter ? constants : (2 * other.time >= first_builds.time ? other : first_builds);
  const std::string& api = run.api_of(run.calls[main.compilations.front().call]).name;
  Finding finding{
      .title = fmt::format("{} took {}, {} of the run{}; {} of that was {}",
                           context.advisor.terms_of(api).compiling, time_text(compiling.total()),
                           percent_text(share_of(compiling.total(), run.recorded_wall())),
                           delays_frames ? ", and made " + count_text(late.size(), "frame") + " late" : "",
                           time_text(std::min(main.time, compiling.total())), main.clause),
      .diagnoses = {{main.cause, api}},
      .evidence = {{"cause", std::string(main.name)},
                   {"compile_s", to_seconds(compiling.total())},
                   {"programs", programs.size()},
                   {"late_frames", late.size()}},
      .tables = {{"causes", {}}},
      .cost = compiling.total(),
      // Compiling on a thread that nothing waits for costs no time.
      .min_saving = delays_frames ? 0 : std::min(main.time, compiling.total()) / 4};
  if (delays_frames) finding.diagnoses.push_back({Cause::kLateFrames, api});
  CallSiteWeights places;
  for (const Compilation& each : main.compilations) places.add(run.calls[each.call], each.time.length());
  finding.where = places.heaviest(run);
  finding.moments = delays_frames ? late : places.moments();
  std::vector<Compilation> cured;
  for (const CompileCause& cause : causes) {
    if (cause.compilations.empty()) continue;
    finding.tables.front().second.push_back(
        {{"cause", std::string(cause.name)}, {"compile_s", to_seconds(cause.time)}});
    // With the constant as an argument, one build remains. With cached binaries, none does.
    if (&main != &constants || &cause == &constants)
      cured.insert(cured.end(), cause.compilations.begin(), cause.compilations.end());
  }
  finding.what_if = [cured = std::move(cured)](WhatIf& changes) {
    for (const Compilation& compilation : cured) changes.remove_compilation(compilation);
  };
  findings.push_back(std::move(finding));
}

}  // namespace backstall::findings
