#pragma once

#include "backends/opengl/recording/timer_queries.hpp"
#include "backends/opengl/state/context.hpp"

// What the recorder keeps about OpenGL's objects.
namespace backstall::opengl::recording {

// A buffer's storage, a committed range of a sparse one, or a texture's level or all its levels.
struct StoragePart {
  trace::Id id = 0;
  std::uint64_t begin = 0;  // Which part of the object it is.
  std::uint64_t end = 0;
  std::uint64_t bytes = 0;
};

struct Storage {
  std::vector<StoragePart> parts;
  std::string label;
  trace::Id last_use = 0;  // By the device.
  opengl::Enum target = 0;
  opengl::Enum format = 0;
  api::Extent extent{};  // Of level 0; a buffer's size comes first.
  bool immutable = false;
};

// Guarded by its group's lock.
struct GroupBook {
  std::unordered_map<std::uint64_t, Storage> objects;
  std::unordered_map<opengl::Word, trace::Id> fences;
  std::unordered_map<opengl::Name, std::string> program_labels;
  trace::Id last_draw = 0;  // It may have used any object.
};

struct NamedWork {
  trace::Id kernel = 0;
  runtime::CommandHistory history;
};

struct ContextBook {
  trace::Id queue = 0;
  trace::Id last_work = 0;
  TimerQueries timers;
  runtime::SampleBudget timing_budget;
  runtime::SampleBudget stack_budget;
  std::unordered_map<api::Function, runtime::CommandHistory> function_histories;

  std::unordered_map<std::string, NamedWork> named_work;
  // By program and pipeline, for as long as no label or debug group changes.
  std::unordered_map<std::uint64_t, NamedWork*> current_names;
  std::uint32_t labels_seen = 0;

  std::vector<opengl::Object> uses;
  int memory_readings_due = 0;
  Nanos memory_read_at = -kSecond;
};

// One call in a context that is current.
struct GlScene {
  runtime::ThreadLog& log;
  opengl::Context& context;
  ContextBook& book;
  const opengl::Call& call;

  // Runs `work` on the group's book, locked.
  template <class Work>
  auto with_group(Work&& work) const {
    const std::lock_guard lock(context.group->mutex);
    return work(context.group->recording.as<GroupBook>());
  }
};

}  // namespace backstall::opengl::recording
