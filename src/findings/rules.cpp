#include "findings/rules.hpp"

#include <array>
#include <set>

namespace backstall::findings {
namespace {

// A saving is predicted with the waste of all earlier rules already removed, so that none is counted twice.
// Rules that remove work therefore come before rules that make work faster.
// packaging/CMakeLists.txt reads the ids from these lines, for shell completion.
constexpr std::array kRules{
    Rule{"failed-call", find_failed_calls},
    Rule{"tile-overlap", find_tile_overlap},
    Rule{"round-trip", find_round_trips},
    Rule{"repeated-upload", find_repeated_uploads},
    Rule{"repeated-download", find_repeated_downloads},
    Rule{"rebuild", find_rebuilds},
    Rule{"compile-time", find_compile_time},
    Rule{"allocation-churn", find_allocation_churn},
    Rule{"needless-copy", find_needless_copies},
    Rule{"tiny-transfers", find_tiny_transfers},
    Rule{"pageable-transfer", find_pageable_transfers},
    Rule{"interop-cost", find_interop_cost},
    Rule{"hidden-wait", find_hidden_waits},
    Rule{"device-idle", find_idle_device},
    Rule{"tiny-launches", find_tiny_launches},
    Rule{"spin-wait", find_spin_waits},
    Rule{"debug-build", find_debug_builds},
    Rule{"launch-shape", find_launch_shapes},
    Rule{"driver-thread-spin", find_driver_thread_spin},
    Rule{"leak", find_leaks},
    Rule{"deferred-free", find_deferred_frees},
    Rule{"memory-held", find_held_memory},
    Rule{"channel-stall", find_channel_stalls},
    Rule{"channel-window", find_channel_windows},
    // An imported log shows some of the same waste as a recording, with weaker evidence.
    Rule{"failed-call", find_logged_fallbacks},
    Rule{"tile-overlap", find_logged_overlap},
    Rule{"spin-wait", find_logged_spin},
};

}  // namespace

std::span<const Rule> rules() { return kRules; }

std::vector<std::string_view> finding_ids() {
  std::set<std::string_view> ids;
  for (const Rule& rule : kRules) ids.insert(rule.id);
  return {ids.begin(), ids.end()};
}

}  // namespace backstall::findings
