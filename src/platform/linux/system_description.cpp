#include "platform/system_description.hpp"

namespace backstall::platform {

SystemDescription describe_system() {
  return {.name = "Linux", .library_prefixes = {"libc.so", "libstdc++"}};
}

}  // namespace backstall::platform
