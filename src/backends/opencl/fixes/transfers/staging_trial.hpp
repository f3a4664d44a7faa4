// Measures the rates of pageable and pinned memory on the program's first large transfer, for a device that
// `doctor` has not calibrated.

#pragma once

#include "backends/opencl/api/transfer.hpp"
#include "backends/opencl/state/object_states.hpp"

namespace backstall::opencl::fixes {

// In bytes per second; 0 if the driver refused.
struct TransferRates {
  double pageable = 0;
  double pinned = 0;
};

// Moves the transfer's first bytes a few times through `cl`, which changes nothing that the transfer itself
// will not overwrite. The queue must be idle. The pinned memory comes from `driver`.
TransferRates measure_rates(const api::Table& cl, const api::Table& driver, const QueueState& queue,
                            const api::Transfer& transfer, const api::MemoryShape& shape);

}  // namespace backstall::opencl::fixes
