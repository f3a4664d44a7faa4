// Decides whether to track which memory objects each command uses. Only a release needs that, so the tracking
// pauses in a program that has long made and released no object.

#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace backstall::policies {

// The uses of an object that lived through a pause are never known again. The caller locks, except for
// `is_paused`.
class UseTracking {
 public:
  static constexpr std::uint32_t kMinCommandsBeforePause = 2048;

  [[nodiscard]] bool is_paused() const { return is_paused_.load(std::memory_order_relaxed); }

  // Call it when an object is made or released. A pause can mean a missed saving, so each one comes later
  // than the one before.
  void resume() {
    if (is_paused_.exchange(false)) commands_before_pause_ = std::min(4 * commands_before_pause_, 1U << 22);
    commands_ = 0;
  }

  // Call it for each tracked command. True if a pause begins now.
  bool count_command() {
    return !is_paused() && ++commands_ >= commands_before_pause_ && !is_paused_.exchange(true);
  }

 private:
  std::atomic<bool> is_paused_{false};
  std::uint32_t commands_ = 0;
  std::uint32_t commands_before_pause_ = kMinCommandsBeforePause;
};

}  // namespace backstall::policies
