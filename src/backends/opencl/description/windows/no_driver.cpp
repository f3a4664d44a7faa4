// What a user of Windows can do about a missing driver.

#include "backends/opencl/description/description.hpp"

namespace backstall::opencl {

const char* no_driver_message() {
  return "no OpenCL driver was found; install the display driver from your GPU's vendor";
}

}  // namespace backstall::opencl
