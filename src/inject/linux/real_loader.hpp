// Opens the OpenCL loader that the program would have got without the shim.

#pragma once

#include <string>

#include "backends/opencl/api/table.hpp"

namespace backstall::inject {

struct RealLoader {
  opencl::api::Table functions;
  std::string path;  // Empty if there is none.
  // The program had opened it by another name before, and may hold the addresses of its functions.
  bool was_open = false;
};

// The loader that the module `requester` would have got in place of the shim that holds the address
// `shim`. The first call opens it, and makes the two look like one library to the dynamic linker.
const RealLoader& open_real_loader(const void* shim, const std::string& requester);

}  // namespace backstall::inject
