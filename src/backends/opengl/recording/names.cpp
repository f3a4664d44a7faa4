#include "backends/opengl/recording/names.hpp"

namespace backstall::opengl::recording {
namespace {

// Some programs put a frame's number into their groups' names.
constexpr std::size_t kMaxNames = 2048;

std::atomic<std::uint32_t> label_changes{0};

std::string program_name(const opengl::Bindings& bindings) {
  if (bindings.program != 0) return "program " + std::to_string(bindings.program);
  return bindings.pipeline != 0 ? "pipeline " + std::to_string(bindings.pipeline) : "fixed function";
}

std::string work_name(const GlScene& scene) {
  const opengl::Bindings& bindings = scene.context.bindings;
  std::string label = scene.with_group([&](GroupBook& group) {
    const auto found = group.program_labels.find(bindings.program);
    return found != group.program_labels.end() ? found->second : "";
  });
  if (!label.empty()) return label;
  return bindings.debug_groups.empty() ? program_name(bindings)
                                       : bindings.debug_groups.back() + " (" + program_name(bindings) + ")";
}

}  // namespace

NamedWork& name_work(const GlScene& scene) {
  ContextBook& book = scene.book;
  const opengl::Bindings& bindings = scene.context.bindings;
  if (const std::uint32_t changes = label_changes.load(std::memory_order_relaxed);
      changes != book.labels_seen) {
    book.labels_seen = changes;
    book.current_names.clear();
  }
  NamedWork*& known = book.current_names[std::uint64_t{bindings.program} << 32 | bindings.pipeline];
  if (known != nullptr) return *known;
  std::string name = work_name(scene);
  if (book.named_work.size() >= kMaxNames && !book.named_work.contains(name)) name = "other programs";
  known = &book.named_work[name];
  if (known->kernel == 0) {
    known->kernel = scene.log.process.new_id();
    scene.log.write_texts(trace::Kernel{{}, known->kernel}, {name});
  }
  return *known;
}

void note_names(const GlScene& scene) {
  const opengl::Call& call = scene.call;
  const opengl::Name object = call.number(opengl::Parameter::kObject);
  if (call.effect == opengl::Effect::kPushGroup || call.effect == opengl::Effect::kPopGroup) {
    scene.book.current_names.clear();
  } else if (call.effect == opengl::Effect::kDeleteProgram) {
    // One that is in use lives on.
    if (object == scene.context.bindings.program) return;
    if (scene.with_group([&](GroupBook& group) { return group.program_labels.erase(object); }) > 0)
      ++label_changes;
  } else if (call.number(opengl::Parameter::kIdentifier) == GL_PROGRAM) {
    scene.with_group([&](GroupBook& group) { group.program_labels[object] = opengl::text_of(call); });
    ++label_changes;
  }
}

}  // namespace backstall::opengl::recording
