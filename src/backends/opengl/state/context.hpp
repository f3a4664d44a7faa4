// What Backstall knows about one of the program's OpenGL contexts, and about its share group.

#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "backends/opengl/api/window_system.hpp"
#include "backends/opengl/state/bindings.hpp"
#include "backends/opengl/state/driver.hpp"

namespace backstall::opengl {

// The state that one layer keeps with a context or a share group. Only that layer knows its type.
class LayerState {
 public:
  // The first call constructs the state from `arguments`, and so may throw.
  template <class T, class... Arguments>
  T& as(Arguments&&... arguments) {
    if (!value_) value_ = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    return *static_cast<T*>(value_.get());
  }
  explicit operator bool() const { return value_ != nullptr; }

 private:
  std::shared_ptr<void> value_;
};

// The contexts that share their objects. Lock `mutex` around any use.
struct ShareGroup {
  std::mutex mutex;
  // By program: a bit for each of the first 64 storage-buffer bindings that it reads or writes.
  std::unordered_map<Name, std::uint64_t> storage_masks;
  LayerState recording;
  LayerState waits;
};

// Only the thread that has it current may touch it.
struct Context {
  // Whether an OpenGL call of Backstall's own is safe now.
  [[nodiscard]] bool allows_own_calls() const { return bindings.executes_calls() && is_current(); }
  // Asks the window system, as the program may have changed contexts by a call that Backstall does not see.
  [[nodiscard]] bool is_current() const { return system.current_handle() == handle; }

  Word handle = 0;
  Word display = 0;
  api::WindowSystem system;
  std::shared_ptr<ShareGroup> group;
  std::optional<Driver> driver;  // Set when the context is first made current.
  Bindings bindings;
  LayerState recording;
  LayerState waits;
};

}  // namespace backstall::opengl
