// Spaces out the attempts at something that costs a little and keeps failing.

#pragma once

#include <algorithm>
#include <cstdint>

namespace backstall::policies {

// Each failure doubles the number of chances that are passed over. The caller locks.
class RetryBackoff {
 public:
  // Call it at each chance.
  bool should_try() {
    if (chances_to_skip_ == 0) return true;
    --chances_to_skip_;
    return false;
  }

  void add_attempt(bool succeeded) {
    constexpr std::uint32_t kMaxPause = 255;
    chances_to_skip_ = succeeded ? 0 : pause_;
    pause_ = succeeded ? pause_ / 2 : std::min(2 * pause_ + 1, kMaxPause);
  }

 private:
  std::uint32_t pause_ = 0;
  std::uint32_t chances_to_skip_ = 0;
};

}  // namespace backstall::policies
