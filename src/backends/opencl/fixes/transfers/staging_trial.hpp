#pragma once

#include "backends/opencl/api/transfer.hpp"
#include "backends/opencl/state/ledger.hpp"

// Whether staging pays on a device: by its cached figures, or else by a trial on the program's first large
// transfer.
namespace backstall::opencl::fixes {

Verdict staging_verdict(const DeviceState& device, bool to_device);

// Moves the transfer's first bytes a few times, from pageable and from pinned memory. The queue must be idle.
// That changes nothing which the transfer itself will not overwrite.
Verdict try_staging(const api::Table& cl, const QueueState& queue, const api::Transfer& transfer,
                    const api::MemoryShape& shape);

// Takes the verdict back if staged transfers keep being no faster than plain ones were.
void report_staged(const DeviceState& device, bool to_device, std::uint64_t bytes, Nanos duration);

}  // namespace backstall::opencl::fixes
