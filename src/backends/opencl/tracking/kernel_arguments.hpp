#pragma once

#include <span>

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl {

// The link that remembers the arguments of kernels, so that a launch's memory objects can be told.
void install_kernel_arguments(api::Table& table);

struct KernelArguments {
  bool known = false;
  // Null where an argument is not the size of a handle. The others may be numbers: look them up, never use
  // them.
  std::span<const cl_mem> values;
};

KernelArguments arguments_of(cl_kernel kernel);

}  // namespace backstall::opencl
