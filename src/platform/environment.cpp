// What is the same on all systems. The rest is in each system's folder.

#include "platform/environment.hpp"

namespace backstall::platform {

std::string environment_variable(const char* name) { return find_environment_variable(name).value_or(""); }

}  // namespace backstall::platform
