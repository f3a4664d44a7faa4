// Measures the rates of pageable and pinned memory on the program's first large transfer, for a device that
// `doctor` has not calibrated.

#pragma once

#include "backends/opencl/api/transfer.hpp"
#include "backends/opencl/state/object_states.hpp"
#include "policies/staging_policy.hpp"

namespace backstall::opencl::fixes {

// Moves the transfer's first bytes a few times through `cl`, which changes nothing that the transfer itself
// will not overwrite. The queue must be idle. The pinned memory comes from `driver`.
policies::TransferRates measure_rates(const api::Table& cl, const api::Table& driver, const QueueState& queue,
                                      const api::Transfer& transfer, const api::MemoryShape& shape);

// The same for writes, on a buffer and a queue of its own. The context must be idle.
policies::TransferRates measure_write_rates(const api::Table& driver, cl_context context,
                                            cl_device_id device);

}  // namespace backstall::opencl::fixes
