#include "backends/opengl/recording/kernel_names.hpp"

namespace backstall::opengl::recording {
namespace {

// Some applications put the frame's number into their debug groups' names, so the names need a limit.
constexpr std::size_t kMaxNames = 2048;

std::atomic<std::uint32_t> label_changes{0};

std::string program_name(const Bindings& bindings) {
  if (bindings.program != 0) return "program " + std::to_string(bindings.program);
  return bindings.pipeline != 0 ? "pipeline " + std::to_string(bindings.pipeline) : "fixed function";
}

std::string kernel_name(const RecordedCall& recorded) {
  const Bindings& bindings = recorded.context.bindings;
  std::string label = recorded.with_group([&](GroupState& group) {
    const auto found = group.program_labels.find(bindings.program);
    return found != group.program_labels.end() ? found->second : "";
  });
  if (!label.empty()) return label;
  return bindings.debug_groups.empty() ? program_name(bindings)
                                       : bindings.debug_groups.back() + " (" + program_name(bindings) + ")";
}

}  // namespace

Kernel& kernel_of(const RecordedCall& recorded) {
  ContextState& state = recorded.state;
  const Bindings& bindings = recorded.context.bindings;
  if (const std::uint32_t changes = label_changes.load(std::memory_order_relaxed);
      changes != state.label_changes_seen) {
    state.label_changes_seen = changes;
    state.kernels_by_program.clear();
  }
  Kernel*& known = state.kernels_by_program[std::uint64_t{bindings.program} << 32 | bindings.pipeline];
  if (known != nullptr) return *known;
  std::string name = kernel_name(recorded);
  if (state.kernels.size() >= kMaxNames && !state.kernels.contains(name)) name = "other programs";
  known = &state.kernels[name];
  if (known->id == 0) {
    known->id = recorded.log.process.new_id();
    recorded.log.write_texts(trace::Kernel{{}, known->id}, {name});
  }
  return *known;
}

void note_names(const RecordedCall& recorded) {
  const Call& call = recorded.call;
  const Name object = call.number(Parameter::kObject);
  if (call.effect == Effect::kPushGroup || call.effect == Effect::kPopGroup) {
    recorded.state.kernels_by_program.clear();
  } else if (call.effect == Effect::kDeleteProgram) {
    // A program object that is in use outlives its deletion.
    if (object == recorded.context.bindings.program) return;
    if (recorded.with_group([&](GroupState& group) { return group.program_labels.erase(object); }) > 0)
      ++label_changes;
  } else if (call.number(Parameter::kIdentifier) == GL_PROGRAM) {
    recorded.with_group([&](GroupState& group) { group.program_labels[object] = text_of(call); });
    ++label_changes;
  }
}

}  // namespace backstall::opengl::recording
