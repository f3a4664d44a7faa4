#include "backends/cuda/launch/prepare.hpp"

namespace backstall::cuda::launch {

// CUDA is watched only on Linux.
void prepare(const std::filesystem::path& /*program*/, const Settings& /*settings*/,
             platform::Injection& /*injection*/) {}

}  // namespace backstall::cuda::launch
