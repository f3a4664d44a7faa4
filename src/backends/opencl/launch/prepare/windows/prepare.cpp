#include "backends/opencl/launch/prepare/prepare.hpp"

#include "backends/opencl/launch/environment.hpp"

namespace backstall::opencl::launch {

// The injected library hooks OpenCL.dll itself, so it needs no shim and is no layer.
void prepare(const std::filesystem::path& /*program*/, const Settings& /*settings*/,
             platform::Injection& injection) {
  pass_on_user_layers(injection);
}

}  // namespace backstall::opencl::launch
