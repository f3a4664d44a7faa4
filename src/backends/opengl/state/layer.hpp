// The base of OpenGL's layers.

#pragma once

#include "backends/opengl/state/context.hpp"

namespace backstall::opengl {

// A layer sits between the program and the driver, and sees every watched call.
class Layer {
 public:
  // `next` is null for the lowest layer, which calls the driver.
  explicit Layer(Layer* next) : next_(next) {}
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer() = default;

  // `context` is the thread's current one, or null. Its bindings are those from before the call.
  virtual Word handle(Context* context, const Call& call) = 0;

 protected:
  // NOLINTNEXTLINE(modernize-use-nodiscard): many functions have no result.
  Word forward(Context* context, const Call& call) const {
    return next_ != nullptr ? next_->handle(context, call) : call.invoke();
  }

 private:
  Layer* next_;
};

}  // namespace backstall::opengl
