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

// Guarded by the share group's mutex.
struct GroupState {
  std::unordered_map<std::uint64_t, Storage> objects;
  std::unordered_map<Word, trace::Id> fences;
  std::unordered_map<Name, std::string> program_labels;
  trace::Id last_draw = 0;  // A draw may have used any object.
};

struct Kernel {
  trace::Id id = 0;
  runtime::CommandHistory history;
};

struct ContextState {
  trace::Id queue = 0;
  trace::Id last_work = 0;
  TimerQueries timers;
  runtime::TimingBudget timing_budget;
  RepeatedTransfers repeated_transfers;
  std::unordered_map<api::Function, runtime::CommandHistory> function_histories;

  std::unordered_map<std::string, Kernel> kernels;
  // A cache by program object and pipeline, which is cleared when a label or a debug group changes.
  std::unordered_map<std::uint64_t, Kernel*> kernels_by_program;
  std::uint32_t label_changes_seen = 0;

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
