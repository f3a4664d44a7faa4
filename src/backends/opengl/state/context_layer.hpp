// The layer that tracks the program's contexts: which exist, which share objects, and which is current.

#pragma once

#include <array>

#include "backends/opengl/state/layer.hpp"
#include "runtime/per_process.hpp"

namespace backstall::opengl {

// Whether the call creates, destroys or joins contexts, or changes the current one.
constexpr bool manages_contexts(Effect effect) {
  return effect == Effect::kCreateContext || effect == Effect::kDestroyContext ||
         effect == Effect::kDestroyContexts || effect == Effect::kShareObjects ||
         effect == Effect::kMakeCurrent;
}

// Null if the thread has none, or got it by a call that Backstall does not see.
Context* current_context();
// In a forked child.
void forget_current_context();

// The layers below get no context with a call that manages contexts or sets a driver up.
class ContextLayer final : public Layer {
 public:
  // Runs inside the call that destroys the last context of a share group.
  using GroupEndHandler = void (*)(ShareGroup&);

  // `on_group_end` may be null.
  ContextLayer(Layer* next, GroupEndHandler on_group_end);
  ~ContextLayer() override;

  // A window system's contexts are tracked from then on. One that lacks its functions is ignored.
  void add_window_system(const api::WindowSystem& system);

  Word handle(Context* context, const Call& call) override;

 private:
  class Contexts;

  Word handle_context_call(const Call& call);
  void track(const Call& call, Word result);

  GroupEndHandler on_group_end_;
  std::array<api::WindowSystem, api::WindowSystem::kKindCount> window_systems_;
  runtime::PerProcess<Contexts> contexts_;
};

}  // namespace backstall::opengl
