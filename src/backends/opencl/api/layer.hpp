// The base of all layers, and the stack that owns them.

#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl::api {

// A layer sits between the program and the driver. Its constructor takes the table that is the top of the
// stack so far, keeps a copy as `next()`, and points the entries that it handles at itself, with
// Entry::bind or intercept(). A function that no layer handles therefore costs nothing.
class Layer {
 public:
  explicit Layer(const Table& next) : next_(next) {}
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer() = default;

  [[nodiscard]] const Table& next() const { return next_; }

 private:
  Table next_;
};

// Inside a program the stack is never destroyed, as programs call OpenCL from their exit handlers.
class LayerStack {
 public:
  explicit LayerStack(const Table& driver) : top_(driver) {}
  LayerStack(const LayerStack&) = delete;
  LayerStack& operator=(const LayerStack&) = delete;
  // A layer may still call those below it as it goes.
  ~LayerStack() {
    while (!layers_.empty()) layers_.pop_back();
  }

  // Puts `L(top, dependencies...)` on top of the stack.
  template <class L, class... Dependencies>
  L& push(Dependencies&&... dependencies) {
    layers_.reserve(layers_.size() + 1);
    layers_.push_back(std::make_unique<L>(top_, std::forward<Dependencies>(dependencies)...));
    return static_cast<L&>(*layers_.back());
  }

  // What the program calls.
  [[nodiscard]] Table& top() { return top_; }

 private:
  Table top_;
  std::vector<std::unique_ptr<Layer>> layers_;
};

}  // namespace backstall::opencl::api
