// Tells which copies and frees wait for earlier work. Where there is doubt, as about a call that the driver
// may refuse at once, the answer is no.

#pragma once

#include "backends/cuda/api/copy.hpp"
#include "backends/cuda/api/table.hpp"

namespace backstall::cuda::fixes {

// False for most copies that do not wait, and it costs no call to the driver.
inline bool may_wait_for_stream(const api::Copy& copy) {
  const bool stays_async =
      copy.source.type == CU_MEMORYTYPE_HOST || copy.destination.type == CU_MEMORYTYPE_DEVICE;
  return !copy.is_async || !stays_async;
}

// Whether the copy returns only after the earlier work in its stream has ended. That holds for a synchronous
// copy between the host and the device, and for any download to pageable memory.
bool waits_for_stream(const api::Table& driver, const api::Copy& copy);

// Whether cuMemAlloc made this allocation in `context`. Freeing memory of a pool waits for nothing.
bool is_plain_allocation(const api::Table& driver, CUdeviceptr address, CUcontext context);

// Of the current context's device. True if the driver gives no answer.
bool device_may_have(const api::Table& driver, CUdevice_attribute attribute);

}  // namespace backstall::cuda::fixes
