// Tells whether the driver has to compile a module's image, or only loads it.

#pragma once

#include <cstddef>
#include <string_view>

namespace backstall::cuda::recording {

struct ModuleImage {
  enum Form { kMachineCode, kPtx, kFatBinaryWithPtx };
  Form form = kMachineCode;
  std::string_view bytes;  // Empty for machine code.
};

// `image` must be one that the driver has read. `capability` is the device's, such as 90 for 9.0. An image in
// memory has no `size` but its own.
ModuleImage examine_image(const void* image, int capability, std::size_t size = std::string_view::npos);

}  // namespace backstall::cuda::recording
