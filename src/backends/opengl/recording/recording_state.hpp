// What the recording layer keeps for each context and share group.

#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "backends/opengl/recording/repeated_transfers.hpp"
#include "backends/opengl/recording/timer_queries.hpp"
#include "backends/opengl/state/context.hpp"
#include "runtime/recorder/source_hashes.hpp"

namespace backstall::opengl::recording {

// A buffer's storage, a committed range of a sparse one, or a texture's level or all its levels.
struct StoragePart {
  trace::Id id = 0;
  std::uint64_t begin = 0;  // In bytes for a buffer; for a texture, 6 * level + face.
  std::uint64_t end = 0;
  std::uint64_t bytes = 0;
};

struct Storage {
  std::vector<StoragePart> parts;
  std::string label;
  trace::Id last_use = 0;  // The last command that used it on the device.
  Enum target = 0;
  Enum format = 0;
  api::Extent extent{};  // Of level 0; a buffer's size comes first.
  bool immutable = false;
};

// What went into a shader or a program object.
struct ShaderSource {
  runtime::SourceHashes hashes;  // Zero if the source is unknown.
  bool unoptimised = false;
};

struct Program {
  trace::Id id = 0;
  trace::Id build = 0;
  std::vector<Name> shaders;
};

// Guarded by the share group's mutex.
struct GroupState {
  std::unordered_map<std::uint64_t, Storage> objects;
  std::unordered_map<Word, trace::Id> fences;
  std::unordered_map<Name, std::string> program_labels;
  std::unordered_map<Name, ShaderSource> shaders;
  std::unordered_map<Name, Program> programs;
  trace::Id last_draw = 0;  // A draw may have used any object.
};

struct Kernel {
  trace::Id id = 0;
  runtime::CommandHistory history;
  // Its latest variant, and the build that this is of.
  trace::Id variant = 0;
  trace::Id build = 0;
  bool draws = false;
};

// A program object under one name. A program object may have stages to draw with, or to dispatch, but not
// both.
struct BoundKernel {
  Kernel* kernel = nullptr;
  trace::Id variant = 0;
};

struct ContextState {
  trace::Id queue = 0;
  trace::Id last_work = 0;
  TimerQueries timers;
  runtime::TimingBudget timing_budget;
  RepeatedTransfers repeated_transfers;
  runtime::RangeStack debug_groups;
  std::unordered_map<api::Function, runtime::CommandHistory> function_histories;

  std::unordered_map<std::string, Kernel> kernels;
  // A cache by program object and pipeline, which is cleared when a program, a label or a debug group
  // changes.
  std::unordered_map<std::uint64_t, BoundKernel> kernels_by_program;
  std::uint32_t program_changes_seen = 0;

  std::vector<Object> uses;
  int memory_readings_due = 0;
  Nanos memory_read_at = -kSecond;
};

// A call that is being recorded, with the context that is current and the log of its thread.
struct RecordedCall {
  runtime::ThreadLog& log;
  Context& context;
  ContextState& state;
  const Call& call;

  // Runs `work` on the share group's state, with its mutex held.
  template <class Work>
  auto with_group(Work&& work) const {
    const std::lock_guard lock(context.group->mutex);
    return work(context.group->recording.as<GroupState>());
  }
};

}  // namespace backstall::opengl::recording
