// Learns whether a driver's asynchronous uploads from pageable memory wait for the work before them.

#pragma once

#include <algorithm>
#include <cstdint>

#include "base/time.hpp"

namespace backstall::policies {

// A driver copies an upload into a pinned buffer of its own, and returns at once if it fits. Otherwise it may
// wait until the device has emptied the buffer. The caller locks.
class UploadBehavior {
 public:
  [[nodiscard]] bool returns_early(std::uint64_t bytes) const { return bytes <= largest_early_; }
  [[nodiscard]] bool waits(std::uint64_t bytes) const {
    return bytes >= smallest_that_waited_ && !returns_early(bytes);
  }

  // These two are for a call that began while earlier work was running.
  void add_early_return(std::uint64_t bytes) { largest_early_ = std::max(largest_early_, bytes); }
  // The work may have ended by chance, unless the call took clearly longer than its copy does.
  void add_return_after_work(std::uint64_t bytes, Nanos call_time, Nanos copy_time) {
    // The thread may have lost its core, so this is not believed of an upload that usual buffers hold.
    constexpr std::uint64_t kMinBytes = std::uint64_t{4} << 20;
    if (bytes >= kMinBytes && call_time > copy_time * 3 / 2)
      smallest_that_waited_ = std::min(smallest_that_waited_, bytes);
  }

 private:
  std::uint64_t largest_early_ = 0;
  std::uint64_t smallest_that_waited_ = UINT64_MAX;
};

}  // namespace backstall::policies
