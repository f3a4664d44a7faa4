// What a rule reads, and the finding that it reports.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "findings/advice/advisor.hpp"
#include "findings/frameworks.hpp"
#include "model/busy_times.hpp"
#include "model/memory.hpp"
#include "model/places.hpp"
#include "model/replay.hpp"
#include "text/units.hpp"
#include "text/value.hpp"

namespace backstall::findings {

struct Saving {
  std::optional<Nanos> wall;
  std::optional<Nanos> cpu;
  std::optional<std::uint64_t> bytes;
};

struct Finding {
  // A rule leaves these three empty. `analyse` takes the id from the table of rules, and looks up the advice
  // and the fix by the diagnoses.
  std::string id;
  std::string advice;
  std::string fix;  // The fix that removes the waste with no change to the program, if there is one.

  std::string title;
  std::vector<Diagnosis> diagnoses;  // In the order in which their advice is to be read.
  std::vector<model::Place> where;
  std::string range;  // `analyse` names the one in which the waste occurs, if there is one.
  std::vector<model::Interval> moments;  // The spans of time that show the evidence, the clearest first.
  Fields evidence;
  std::vector<std::pair<std::string, std::vector<Fields>>> tables;  // More evidence.
  std::string quotation;                                            // Such as a build log.
  bool is_failure = false;

  Saving saves;
  // Removes the waste from a replay of the run, which then gives the saving in time.
  std::function<void(model::WhatIf&)> what_if;
  // The time that the title gives for the waste. A replay is a model, so its saving is capped at this.
  Nanos cost = kMaxTimeSpan;
  // The finding is dropped if the replay saves less wall time, as its advice would not help.
  Nanos min_saving = 0;
};

using Findings = std::vector<Finding>;

// The time from the first command to the last, less idling, compiling and Backstall's own time. Waste in a
// program's main loop is measured against this, so that a slow start does not hide it.
Nanos working_time_of(const model::Run& run, const Frameworks& frameworks);

// The run, what several rules derive from it, and the advice for its APIs.
struct AnalysisContext {
  AnalysisContext(const model::Run& analysed, AdviceTables advice)
      : run(analysed),
        memory(run),
        device_busy(run),
        advisor(advice),
        frameworks(run, advisor),
        working_time(working_time_of(run, frameworks)) {}

  // How often the fix for this cause acted in the run.
  [[nodiscard]] std::uint64_t times_fixed(const Diagnosis& diagnosis) const;

  const model::Run& run;
  model::MemoryUse memory;
  model::BusyTimes device_busy;
  Advisor advisor;
  Frameworks frameworks;
  Nanos working_time;
};

// Whether this much wasted time, or memory, is worth a finding.
inline bool time_matters(const model::Run& run, Nanos waste) {
  return waste >= 5 * kMillisecond && waste >= run.active_time() / 100;
}
// The bar for things that every program does, such as launching and copying.
inline Nanos real_share(const AnalysisContext& context, double share_of_work) {
  return std::max(
      {scaled(context.working_time, share_of_work), context.run.active_time() / 20, 5 * kMillisecond});
}
inline bool memory_matters(std::uint64_t peak_bytes, std::uint64_t waste) {
  return waste >= (4 << 20) && waste >= peak_bytes / 5;
}

}  // namespace backstall::findings
