#pragma once

#include <functional>
#include <variant>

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
  std::string id;
  std::string title;
  std::string advice;
  std::string fix;  // The fix that does it with no change to the program, if there is one.
  std::vector<model::Place> where;
  std::vector<model::Interval> moments;  // A few spans of its evidence, the most telling first.
  Fields evidence;
  std::vector<std::pair<std::string, std::vector<Fields>>> tables;  // More evidence.
  std::string quotation;                                            // Such as a build log.
  bool is_failure = false;

  Saving saves;
  // Removes the waste from a replay of the run, which then gives the saving in time.
  std::function<void(model::WhatIf&)> what_if;
};

// The run, and what several findings derive from it.
struct AnalysisContext {
  explicit AnalysisContext(const model::Run& subject_run) : run(subject_run), memory(run), device_busy(run) {}

  const model::Run& run;
  model::MemoryUse memory;
  model::BusyTimes device_busy;
};

// Whether this much waste is worth a finding.
inline bool matters_in(const model::Run& run, Nanos waste) {
  return waste >= 5 * kMillisecond && waste >= run.wall / 100;
}
inline bool matters_beside(std::uint64_t peak_bytes, std::uint64_t waste) {
  return waste >= (4 << 20) && waste >= peak_bytes / 5;
}

using Findings = std::vector<Finding>;

// One file each. A rule adds its findings to the list.
void find_failed_calls(const AnalysisContext& context, Findings& findings);
void find_tile_overlap(const AnalysisContext& context, Findings& findings);
void find_round_trips(const AnalysisContext& context, Findings& findings);
void find_repeated_uploads(const AnalysisContext& context, Findings& findings);
void find_rebuilds(const AnalysisContext& context, Findings& findings);
void find_allocation_churn(const AnalysisContext& context, Findings& findings);
void find_pageable_transfers(const AnalysisContext& context, Findings& findings);
void find_hidden_waits(const AnalysisContext& context, Findings& findings);
void find_interop_cost(const AnalysisContext& context, Findings& findings);
void find_idle_device(const AnalysisContext& context, Findings& findings);
void find_spin_waits(const AnalysisContext& context, Findings& findings);
void find_driver_thread_spin(const AnalysisContext& context, Findings& findings);
void find_leaks(const AnalysisContext& context, Findings& findings);
void find_deferred_frees(const AnalysisContext& context, Findings& findings);
void find_held_memory(const AnalysisContext& context, Findings& findings);
void find_channel_stalls(const AnalysisContext& context, Findings& findings);
void find_channel_windows(const AnalysisContext& context, Findings& findings);
void find_in_logged_filters(const AnalysisContext& context, Findings& findings);

}  // namespace backstall::findings
