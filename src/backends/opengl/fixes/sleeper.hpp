#pragma once

#include <functional>

#include "backends/opengl/state/context.hpp"
#include "policies/backoff.hpp"
#include "policies/spin_evidence.hpp"

namespace backstall::opengl::fixes {

// Learns whether one context's waits spin and how long they take, and sleeps through them.
class GlSleeper {
 public:
  // Sleeps until `done`, for at most `limit`, if that pays for a wait with this key. Then returns
  // `real_wait`.
  opengl::Word wait(std::uint64_t key, Nanos limit, const std::function<bool()>& done,
                    const std::function<opengl::Word()>& real_wait);

  // Whether the next wait with this key would be slept through, and so needs a `done`.
  [[nodiscard]] bool would_sleep(std::uint64_t key);

 private:
  policies::SpinEvidence evidence_;
  policies::Verdict spins_ = policies::Verdict::kUnknown;
  policies::WaitHistories histories_;
};

// A fence of our own behind all that the context has been given.
class GlFence {
 public:
  explicit GlFence(const opengl::Driver& gl)
      : driver_(gl), sync_(gl.fence_sync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0)) {
    gl.flush();
  }
  GlFence(const GlFence&) = delete;
  GlFence& operator=(const GlFence&) = delete;
  ~GlFence() {
    if (sync_ != nullptr) driver_.delete_sync(sync_);
  }

  [[nodiscard]] bool passed() const {
    return sync_ == nullptr || driver_.client_wait_sync(sync_, 0, 0) != GL_TIMEOUT_EXPIRED;
  }

  opengl::Word wait_in_driver(Nanos limit) const {  // NOLINT(modernize-use-nodiscard)
    return sync_ != nullptr ? driver_.client_wait_sync(sync_, 0, limit) : 0;
  }

 private:
  const opengl::Driver& driver_;
  GLsync sync_;
};

}  // namespace backstall::opengl::fixes
