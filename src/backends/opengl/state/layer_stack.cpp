#include "backends/opengl/state/layer_stack.hpp"

#include "backends/opengl/state/uses.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opengl {
namespace {

Link recorder_link = nullptr;
Link fix_link = nullptr;
void (*group_end_handler)(ShareGroup&) = nullptr;
std::array<WindowSystem, 2> window_systems;

// Drivers are loaded and start their threads in these.
Word set_up(const Call& call) {
  std::optional<runtime::DriverStartUpScope> start_up;
  if (api::operation_of(call.function) == trace::Operation::kSetup)
    start_up.emplace(api::id_of(call.function));
  const Word result = call.invoke();
  if (!concerns_contexts(call.effect)) return result;
  runtime::catch_all([&] {
    const bool is_egl = api::name_of(call.function).starts_with("egl");
    for (const auto& group : follow_contexts(call, result, window_systems.at(is_egl ? 1 : 0))) {
      if (group_end_handler != nullptr) group_end_handler(*group);
    }
  });
  return result;
}

}  // namespace

bool concerns_contexts(Effect effect) {
  return effect == Effect::kCreateContext || effect == Effect::kDestroyContext ||
         effect == Effect::kDestroyContexts || effect == Effect::kMakeCurrent;
}

void set_links(Link recorder, Link fix) {
  recorder_link = recorder;
  fix_link = fix;
}
void set_window_system(const WindowSystem& system) { window_systems.at(system.is_egl ? 1 : 0) = system; }
void set_group_end_handler(void (*handler)(ShareGroup&)) { group_end_handler = handler; }

Word below_recorder(Context* context, const Call& call) {
  if (concerns_contexts(call.effect) || api::operation_of(call.function) == trace::Operation::kSetup)
    return set_up(call);
  return fix_link != nullptr && context != nullptr ? fix_link(context, call) : call.invoke();
}

Word enter(const Call& call) {
  if (runtime::disabled() || !runtime::is_programs_own_call()) return call.invoke();
  const runtime::DriverCallScope inside(api::id_of(call.function));
  Context* context = current_context();
  const Word result = recorder_link != nullptr ? recorder_link(context, call) : below_recorder(context, call);
  // A call about contexts may have ended this one.
  if (context == nullptr || concerns_contexts(call.effect)) return result;
  runtime::catch_all([&] {
    context->bindings.follow(call);
    if (call.effect == Effect::kChangeProgram || call.effect == Effect::kDeleteProgram)
      forget_program(*context, call.number(Parameter::kObject));
  });
  return result;
}

}  // namespace backstall::opengl
