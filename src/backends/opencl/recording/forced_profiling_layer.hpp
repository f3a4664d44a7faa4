#pragma once

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl::recording {

// The link that turns profiling on in every queue, and hides that and the collector's references from the
// program.
void install_disguise(api::Table& table);

// For clCreateCommandQueueWithProperties and the extension function of the same signature.
cl_command_queue create_profiled_queue(api::Entry<decltype(::clCreateCommandQueueWithProperties)> create,
                                       cl_context context, cl_device_id device,
                                       const cl_queue_properties* properties, cl_int* error);

}  // namespace backstall::opencl::recording
