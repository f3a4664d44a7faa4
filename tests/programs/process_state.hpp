// The OpenCL calls that scenarios make while they probe their process.

#pragma once

#include "process_probes.hpp"
#include "scenario.hpp"

namespace scenario {

// Makes "quiet" OpenCL calls: those for which a driver needs no file, no cancellation point, and no system
// call that can fail.
void make_quiet_calls(const Session& session, std::size_t rounds);

// Writes a new buffer of that size, and says the hash of what it reads back.
void write_once(const Session& session, std::size_t size);

unsigned thread_state_changed_by_calls(const Session& session, std::size_t rounds);

}  // namespace scenario
