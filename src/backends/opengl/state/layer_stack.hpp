// Owns OpenGL's layers, and takes each watched call through them.

#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "backends/opengl/state/layer.hpp"

namespace backstall::opengl {

// Inside a program the stack is never destroyed, as programs call OpenGL from their exit handlers.
class LayerStack {
 public:
  // Puts `L(the top layer so far, dependencies...)` on top of the stack.
  template <class L, class... Dependencies>
  L& push(Dependencies&&... dependencies) {
    layers_.push_back(std::make_unique<L>(top_, std::forward<Dependencies>(dependencies)...));
    top_ = layers_.back().get();
    return static_cast<L&>(*top_);
  }

  // Gives the call to the top layer, which must exist, and then updates the current context's bindings. A
  // call that a driver makes goes straight to the driver, as does every call after an internal error.
  Word enter(const Call& call);

 private:
  Layer* top_ = nullptr;
  std::vector<std::unique_ptr<Layer>> layers_;
};

}  // namespace backstall::opengl
