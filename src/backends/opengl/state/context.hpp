#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "backends/opengl/state/bindings.hpp"
#include "backends/opengl/state/driver.hpp"

// Follows the program's OpenGL contexts, for the recorder and the fixes.
namespace backstall::opengl {

// What one of them keeps with a context or a share group.
class Attachment {
 public:
  template <class T>
  T& as() {
    if (!value_) value_ = std::make_shared<T>();
    return *static_cast<T*>(value_.get());
  }
  explicit operator bool() const { return value_ != nullptr; }

 private:
  std::shared_ptr<void> value_;
};

// Lock `mutex` around any use.
struct ShareGroup {
  std::mutex mutex;
  // By program: a bit for each of the first 64 storage-buffer bindings that it reads or writes.
  std::unordered_map<Name, std::uint64_t> storage_masks;
  Attachment recorded;
  Attachment fixed;
};

// What GLX or EGL is asked through.
struct WindowSystem {
  // These two leave the program's EGL error as it was.
  [[nodiscard]] Word current_handle() const;
  [[nodiscard]] Driver probe_current() const;

  LookUp look_up = nullptr;
  Word (*get_current)() = nullptr;
  bool is_egl = false;
};

// Only the thread that has it current may touch it.
struct Context {
  // Whether a call of our own is safe now.
  [[nodiscard]] bool takes_our_calls() const { return bindings.executes_calls() && is_current(); }
  // The program may have made another one current in a way that we do not see.
  [[nodiscard]] bool is_current() const { return system.current_handle() == handle; }

  Word handle = 0;
  Word display = 0;
  WindowSystem system;
  std::shared_ptr<ShareGroup> group;
  std::optional<Driver> driver;  // From when it is first made current.
  Bindings bindings;
  Attachment recorded;
  Attachment fixed;
};

// Null if the thread has none, or one that it got in a way that we do not see.
Context* current_context();

// After a call that made, chose or destroyed contexts. Returns the share groups that have ended with it.
std::vector<std::shared_ptr<ShareGroup>> follow_contexts(const Call& call, Word result,
                                                         const WindowSystem& system);

// In a forked child.
void forget_current_context();

}  // namespace backstall::opengl
