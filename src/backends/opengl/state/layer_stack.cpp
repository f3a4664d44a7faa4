#include "backends/opengl/state/layer_stack.hpp"

#include "backends/opengl/state/context_layer.hpp"
#include "backends/opengl/state/uses.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opengl {

Word LayerStack::enter(const Call& call) {
  if (runtime::disabled() || !runtime::is_programs_own_call()) return call.invoke();
  const runtime::DriverCallScope inside(api::id_of(call.function));
  Context* context = current_context();
  const Word result = top_->handle(context, call);
  // A call that manages contexts may have destroyed this one.
  if (context == nullptr || manages_contexts(call.effect)) return result;
  // A transfer binds nothing, and a small one takes less time than Backstall's own steps.
  if (api::operation_of(call.function) == trace::Operation::kTransfer) return result;
  runtime::catch_all([&] {
    context->bindings.update(call);
    if (api::changes_program(call.effect)) forget_program(*context, call.number(Parameter::kObject));
  });
  return result;
}

}  // namespace backstall::opengl
