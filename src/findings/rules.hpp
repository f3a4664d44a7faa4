// The rules. Each looks for one kind of waste in a run, and adds what it finds to a list.

#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "findings/finding.hpp"

namespace backstall::findings {

struct Rule {
  std::string_view id;  // Of its findings. Users see it, and name it in --fail-on.
  void (*find)(const AnalysisContext& context, Findings& findings);
};

// In the order in which their savings are counted.
std::span<const Rule> rules();

// Every id that a finding can have, in alphabetical order.
std::vector<std::string_view> finding_ids();

// Each is in the file that is named after its id. Those for logs are in logged_filters.cpp.
void find_allocation_churn(const AnalysisContext& context, Findings& findings);
void find_channel_stalls(const AnalysisContext& context, Findings& findings);
void find_channel_windows(const AnalysisContext& context, Findings& findings);
void find_compile_time(const AnalysisContext& context, Findings& findings);
void find_debug_builds(const AnalysisContext& context, Findings& findings);
void find_deferred_frees(const AnalysisContext& context, Findings& findings);
void find_driver_thread_spin(const AnalysisContext& context, Findings& findings);
void find_failed_calls(const AnalysisContext& context, Findings& findings);
void find_held_memory(const AnalysisContext& context, Findings& findings);
void find_hidden_waits(const AnalysisContext& context, Findings& findings);
void find_idle_device(const AnalysisContext& context, Findings& findings);
void find_interop_cost(const AnalysisContext& context, Findings& findings);
void find_launch_shapes(const AnalysisContext& context, Findings& findings);
void find_leaks(const AnalysisContext& context, Findings& findings);
void find_logged_fallbacks(const AnalysisContext& context, Findings& findings);
void find_logged_overlap(const AnalysisContext& context, Findings& findings);
void find_logged_spin(const AnalysisContext& context, Findings& findings);
void find_needless_copies(const AnalysisContext& context, Findings& findings);
void find_pageable_transfers(const AnalysisContext& context, Findings& findings);
void find_rebuilds(const AnalysisContext& context, Findings& findings);
void find_repeated_downloads(const AnalysisContext& context, Findings& findings);
void find_repeated_uploads(const AnalysisContext& context, Findings& findings);
void find_round_trips(const AnalysisContext& context, Findings& findings);
void find_spin_waits(const AnalysisContext& context, Findings& findings);
void find_tile_overlap(const AnalysisContext& context, Findings& findings);
void find_tiny_launches(const AnalysisContext& context, Findings& findings);
void find_tiny_transfers(const AnalysisContext& context, Findings& findings);

}  // namespace backstall::findings
