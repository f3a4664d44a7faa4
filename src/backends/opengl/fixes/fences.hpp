// The fences that the fix `waits` polls: its own, and the program's.

#pragma once

#include "backends/opengl/state/context.hpp"
#include "base/time.hpp"

namespace backstall::opengl::fixes {

// A fence of Backstall's own, after all the work that the context has been given.
class OwnFence {
 public:
  explicit OwnFence(const Driver& driver);
  OwnFence(const OwnFence&) = delete;
  OwnFence& operator=(const OwnFence&) = delete;
  ~OwnFence();

  // Also true if the driver refused to make the fence.
  [[nodiscard]] bool is_signalled() const { return wait(0) != GL_TIMEOUT_EXPIRED; }
  Word wait(Nanos timeout) const;  // NOLINT(modernize-use-nodiscard)

 private:
  const Driver& driver_;
  GLsync sync_ = nullptr;
};

// Keeps one of the program's fences alive while it is polled. The driver does that during a real wait, but
// between two polls another thread could delete the fence.
class PolledFence {
 public:
  PolledFence(Context& context, Word sync);
  PolledFence(const PolledFence&) = delete;
  PolledFence& operator=(const PolledFence&) = delete;
  ~PolledFence();

  // For glDeleteSync. True if the fence is being polled, in which case its last poller deletes it.
  static bool defer_deletion(Context& context, Word sync);

 private:
  Context& context_;
  Word sync_;
};

}  // namespace backstall::opengl::fixes
