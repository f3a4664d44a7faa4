// Allocates memory and semaphores in Vulkan and exports them, because neither GL nor OpenCL can export
// anything that both can import.

#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>

namespace backstall::opencl::gl_sharing {

using DeviceUuid = std::array<std::uint8_t, 16>;

// Memory or a semaphore. It lives as long as any copy of `new_descriptor`.
struct ExportedObject {
  std::function<int()> new_descriptor;  // Each importer takes over a file descriptor.
  std::uint64_t bytes = 0;              // The size of memory, which may be more than was asked for.
};

// It runs no Vulkan commands. Its functions throw a ClError if Vulkan fails.
class VulkanExporter {
 public:
  explicit VulkanExporter(const DeviceUuid& uuid);

  [[nodiscard]] ExportedObject buffer(std::uint64_t bytes) const;
  [[nodiscard]] ExportedObject semaphore() const;

  // Destroys the Vulkan device, which ends its threads. What GL and OpenCL have imported stays valid.
  void close();

 private:
  struct Device;
  std::shared_ptr<Device> device_;
};

}  // namespace backstall::opencl::gl_sharing
