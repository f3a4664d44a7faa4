// Divides a run that draws into frames.

#pragma once

#include <functional>

#include "model/busy_times.hpp"

namespace backstall::model {

// From the end of one swap to the end of the same process's next.
struct ShownFrame {
  Interval time;
  Index process = 0;
  Nanos device_time = 0;  // How long a device was busy in it, for any API.
  Nanos waited = 0;       // For the device, outside the swap.
  Nanos swap_time = 0;
  std::uint32_t launches = 0;  // Draws, dispatches and kernels.
  std::uint64_t transferred_bytes = 0;
};

// By their end. What comes before a process's first swap is set-up, and no frame.
void for_each_frame(const Run& run, const BusyTimes& busy,
                    const std::function<void(const ShownFrame&)>& visit);

}  // namespace backstall::model
