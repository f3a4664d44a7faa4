#include "backends/opengl/recording/kernel_names.hpp"

#include <bit>

namespace backstall::opengl::recording {
namespace {

// Some applications put the frame's number into their debug groups' names, so the names need a limit.
constexpr std::size_t kMaxNames = 2048;

std::atomic<std::uint32_t> program_changes{0};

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

// Asking about a program object that is not a linked one would raise an error that the program could see. If
// it has no compute shader, the dispatch raises the same error as the query.
std::array<std::uint32_t, 3> local_size_of(const RecordedCall& recorded) {
  const Driver& driver = *recorded.context.driver;
  const Name program = recorded.context.bindings.program;
  if (recorded.call.function == api::Function::glDispatchComputeGroupSizeARB ||
      driver.get_program == nullptr || !recorded.context.allows_own_calls() ||
      driver.is_program(program) == GL_FALSE) {
    return {};
  }
  GLint is_linked = GL_FALSE;
  driver.get_program(program, GL_LINK_STATUS, &is_linked);
  std::array<GLint, 3> size{};
  if (is_linked != GL_FALSE) driver.get_program(program, GL_COMPUTE_WORK_GROUP_SIZE, size.data());
  return std::bit_cast<std::array<std::uint32_t, 3>>(size);
}

trace::Id variant_of(const RecordedCall& recorded, Kernel& kernel) {
  const trace::Id build = recorded.with_group([&](GroupState& group) {
    const auto found = group.programs.find(recorded.context.bindings.program);
    return found != group.programs.end() ? found->second.build : 0;
  });
  const bool draws = recorded.call.effect != Effect::kDispatch;
  if (kernel.variant != 0 && kernel.build == build && kernel.draws == draws) return kernel.variant;
  kernel.variant = recorded.log.process.new_id();
  kernel.build = build;
  kernel.draws = draws;
  recorded.log.write(
      trace::KernelVariant{.id = kernel.variant,
                           .kernel = kernel.id,
                           .build = build,
                           .flags = draws ? trace::KernelVariant::kDraws : 0U,
                           .local_size = draws ? std::array<std::uint32_t, 3>{} : local_size_of(recorded)});
  return kernel.variant;
}

}  // namespace

BoundKernel kernel_of(const RecordedCall& recorded) {
  ContextState& state = recorded.state;
  const Bindings& bindings = recorded.context.bindings;
  if (const std::uint32_t changes = program_changes.load(std::memory_order_relaxed);
      changes != state.program_changes_seen) {
    state.program_changes_seen = changes;
    state.kernels_by_program.clear();
  }
  BoundKernel& known = state.kernels_by_program[std::uint64_t{bindings.program} << 32 | bindings.pipeline];
  if (known.kernel != nullptr) return known;
  std::string name = kernel_name(recorded);
  if (state.kernels.size() >= kMaxNames && !state.kernels.contains(name)) name = "other programs";
  Kernel& kernel = state.kernels[name];
  if (kernel.id == 0) {
    kernel.id = recorded.log.process.new_id();
    recorded.log.write_texts(trace::Kernel{{}, kernel.id}, {name});
  }
  return known = {&kernel, variant_of(recorded, kernel)};
}

void note_names(const RecordedCall& recorded) {
  const Call& call = recorded.call;
  const Name object = call.number(Parameter::kObject);
  if (call.effect == Effect::kPushGroup || call.effect == Effect::kPopGroup) {
    recorded.state.kernels_by_program.clear();
    return;
  }
  if (call.effect == Effect::kDeleteProgram) {
    // A program object that is in use outlives its deletion.
    if (object == recorded.context.bindings.program) return;
    recorded.with_group([&](GroupState& group) { group.program_labels.erase(object); });
  } else if (call.effect == Effect::kLabel) {
    if (call.number(Parameter::kIdentifier) != GL_PROGRAM) return;
    recorded.with_group([&](GroupState& group) { group.program_labels[object] = text_of(call); });
  }
  ++program_changes;
}

}  // namespace backstall::opengl::recording
