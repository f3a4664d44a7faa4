#include "platform/system_description.hpp"

namespace backstall::platform {

SystemDescription describe_system() {
  return {.name = "Linux",
          .library_prefixes = {"libc.so", "libstdc++"},
          .installed_folders = {"/usr/lib", "/usr/bin/", "/usr/local/lib", "/usr/local/cuda", "/lib/",
                                "/lib64/", "/bin/", "/snap/", "/nix/store/"}};
}

}  // namespace backstall::platform
