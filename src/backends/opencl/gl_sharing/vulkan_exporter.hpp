#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>

namespace backstall::opencl::gl_sharing {

using DeviceUuid = std::array<std::uint8_t, 16>;

// Memory or a semaphore, which lives as long as `new_descriptor` does.
struct ExportedObject {
  std::function<int()> new_descriptor;  // For one importer, which takes it over.
  std::uint64_t bytes = 0;              // Memory may be larger than was asked for.
};

// Neither GL nor OpenCL can export what both can import, so Vulkan makes it. It runs no commands.
// All of this throws a Failure where Vulkan cannot.
class VulkanExporter {
 public:
  explicit VulkanExporter(const DeviceUuid& uuid);

  [[nodiscard]] ExportedObject buffer(std::uint64_t bytes) const;
  [[nodiscard]] ExportedObject semaphore() const;

  // Ends Vulkan's device and its threads. What has been imported lives on.
  void close();

 private:
  struct Device;
  std::shared_ptr<Device> device_;
};

}  // namespace backstall::opencl::gl_sharing
