// Decides whether a copy is a valid one between pageable memory and plain device memory. Any other is left to
// the driver, which also reports the errors of the invalid ones.

#pragma once

#include <optional>

#include "backends/cuda/api/copy.hpp"
#include "backends/cuda/device/staging.hpp"

namespace backstall::cuda::fixes {

// Whether the rows lie within their pitches and the slices within their heights, and no size can overflow.
bool is_well_formed(const CUDA_MEMCPY2D& copy);
bool is_well_formed(const CUDA_MEMCPY3D& copy);

// Nothing unless exactly one side begins in memory that the driver does not know.
std::optional<device::Transfer> pageable_transfer_of(const api::Table& cu, const api::Copy& copy);

// Why the transfer's memory must be left alone, or null. It checks both ranges to their ends.
const char* obstacle_in_memory(const api::Table& cu, const device::Transfer& transfer, CUcontext context,
                               CUdevice device);

}  // namespace backstall::cuda::fixes
