// The base of the layers over an API's table of functions, and the stack that owns them.

#pragma once

#include <memory>
#include <utility>
#include <vector>

namespace backstall {

// A layer sits between the program and the driver. Its constructor takes the table that is the top of the
// stack so far, keeps a copy as `next()`, and points the entries that it handles at itself, with
// Entry::bind or intercept(). A function that no layer handles therefore costs nothing.
template <class Table>
class BasicLayer {
 public:
  explicit BasicLayer(const Table& next) : next_(next) {}
  BasicLayer(const BasicLayer&) = delete;
  BasicLayer& operator=(const BasicLayer&) = delete;
  virtual ~BasicLayer() = default;

  [[nodiscard]] const Table& next() const { return next_; }

 private:
  Table next_;
};

// Inside a program the stack is never destroyed, as programs call their driver from their exit handlers.
template <class Table>
class BasicLayerStack {
 public:
  explicit BasicLayerStack(const Table& driver) : top_(driver) {}
  BasicLayerStack(const BasicLayerStack&) = delete;
  BasicLayerStack& operator=(const BasicLayerStack&) = delete;
  // A layer may still call those below it as it goes.
  ~BasicLayerStack() {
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
  std::vector<std::unique_ptr<BasicLayer<Table>>> layers_;
};

}  // namespace backstall
