// What is the same on all systems. The rest is in each system's folder.

#include "platform/process.hpp"

#include "platform/process_tree.hpp"

namespace backstall::platform {

bool process_exists(ProcessId process) {
  const std::optional<ProcessImage> image = image_of(process);
  return image && !image->ended;
}

}  // namespace backstall::platform
