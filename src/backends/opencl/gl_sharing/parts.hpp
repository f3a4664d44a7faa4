#pragma once

#include <vector>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/api/table.hpp"

// The parts of the fix, each of which answers some functions.
namespace backstall::opencl::gl_sharing {

void install_uses(api::Table& table);
void install_contexts(api::Table& table);
void install_memory(api::Table& table);
void install_events(api::Table& table);
void install_hand_overs(api::Table& table);
// After the others, as it hands their functions out.
void install_extensions(api::Table& table);

struct SharedContext;

// For a command's wait list, before it is enqueued. Gives those of its events that stand for GL fences.
std::vector<cl_event> note_awaited(api::List<cl_event> waits);
// Once no command waits for the program, holds the thread up for the releases that could not.
void resume_postponed_waits(SharedContext& group);
// From now on every acquired object counts as used.
void stop_watching_uses();

}  // namespace backstall::opencl::gl_sharing
