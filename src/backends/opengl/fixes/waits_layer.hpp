// The fix `waits` for OpenGL: where the driver would spin, it polls and sleeps, and only then makes the call.
//
// NVIDIA's driver 580 spins in glFinish and glClientWaitSync. Tests: tests/unit/opengl/waits_layer_test.cpp,
// and test_opengl.Waits.

#pragma once

#include "backends/opengl/state/layer.hpp"
#include "policies/backoff.hpp"

namespace backstall::opengl::fixes {

class WaitsLayer final : public Layer {
 public:
  // With `forced`, it sleeps without having seen the driver spin, and on a software renderer too.
  WaitsLayer(Layer* next, bool forced, const policies::Clock& clock = {})
      : Layer(next), forced_(forced), clock_(clock) {}

  Word handle(Context* context, const Call& call) override;

 private:
  struct State;

  [[nodiscard]] bool may_sleep_in(const Context& context) const;
  Word finish(Context& context, State& state, const Call& call);
  Word wait_for_fence(Context& context, State& state, const Call& call);
  Word read_query(Context& context, State& state, const Call& call);
  Word read_back(Context& context, State& state, const Call& call);

  bool forced_;
  policies::Clock clock_;
};

}  // namespace backstall::opengl::fixes
