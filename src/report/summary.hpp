// One run's findings, totals and notes, from which every format of the report is written.

#pragma once

#include "findings/coverage.hpp"
#include "model/imported.hpp"
#include "report/frames.hpp"
#include "report/run_verdict.hpp"
#include "report/totals.hpp"

namespace backstall::report {

// A share of some time. `key` names it in JSON, `label` in text.
struct Part {
  const char* key;
  const char* label;
  Nanos time = 0;
  bool is_known = true;
};

struct Summary : Totals {
  Summary(const model::Run& summarised, findings::AdviceTables advice);

  // Some imported files do not give the wall time.
  [[nodiscard]] std::optional<Nanos> known_wall() const {
    const model::Imported* imported = imported_of(run);
    return imported == nullptr || imported->has_wall ? std::optional(wall) : std::nullopt;
  }

  const model::Run& run;
  findings::AnalysisContext context;
  findings::Findings findings;
  findings::Coverage coverage;
  RunVerdict verdict;

  std::optional<Nanos> gpu_time;  // The time when a thread was in a call or a device was busy.
  // In kernels that wait for other processes. If there is any, gpu_time is that of the other commands.
  Nanos collective_time = 0;
  std::optional<Nanos> recording_cost;  // How much of the wall time is due to recording; an estimate.
  Nanos time_of_no_node = 0;            // The part of the graphs' time that no kernel could be credited with.
  std::uint64_t timed_commands = 0;
  std::uint64_t work_commands = 0;  // All commands but markers and barriers.
  std::vector<Part> wall_parts;
  std::vector<Part> cpu_parts;
  bool knows_cpu_parts = true;  // If not, they are all 0.
  std::vector<Part> device_parts;
  Nanos device_overlap = 0;  // How much longer those are than the busy time, as commands ran at once.
  model::ReallocVector<model::AllocationGroup> peak_allocations;
  std::optional<FrameStatistics> frame_statistics;
  std::vector<const model::Call*> unfinished_calls;
  std::vector<std::string> notes;
};

}  // namespace backstall::report
