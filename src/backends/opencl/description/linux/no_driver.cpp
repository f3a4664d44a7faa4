// What a user of Linux can do about a missing driver.

#include "backends/opencl/description/description.hpp"

namespace backstall::opencl {

const char* no_driver_message() {
  return "no OpenCL driver was found; install your GPU vendor's, or pocl-opencl-icd for the CPU";
}

}  // namespace backstall::opencl
