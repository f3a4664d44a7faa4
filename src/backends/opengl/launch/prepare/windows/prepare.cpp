#include "backends/opengl/launch/prepare/prepare.hpp"

namespace backstall::opengl::launch {

// There are no shims, as the injected library hooks opengl32.dll itself.
void prepare(const std::filesystem::path& /*program*/, const Settings& /*settings*/,
             platform::Injection& /*injection*/) {}

}  // namespace backstall::opengl::launch
