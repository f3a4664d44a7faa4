#include "backends/opencl/gl_sharing/vulkan/exporter.hpp"

#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "backends/opencl/gl_sharing/gl/window_system.hpp"
#include "platform/library.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

void check_vulkan(VkResult result) { require(result == VK_SUCCESS, CL_OUT_OF_RESOURCES); }

}  // namespace

#define VULKAN(owner, name) reinterpret_cast<PFN_##name>((owner).find(#name))

struct VulkanExporter::Device {
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() { close(); }

  using Destroy = std::function<void(const Device&)>;

  void close() {
    std::map<int, Destroy> remaining;
    {
      const std::lock_guard lock(mutex);
      if (closed.exchange(true)) return;
      remaining.swap(children);
    }
    for (const auto& [number, destroy] : remaining) destroy(*this);
    if (handle != nullptr) VULKAN(*this, vkDestroyDevice)(handle, nullptr);
    if (instance != nullptr) VULKAN(*this, vkDestroyInstance)(instance, nullptr);
  }

  // Registers an object of the device. `destroy` runs when the last copy of the result is destroyed, or when
  // the device closes, whichever is first.
  static std::shared_ptr<Device> with_child(const std::shared_ptr<Device>& device, Destroy destroy) {
    std::unique_lock lock(device->mutex);
    const int number = ++device->children_made;
    device->children[number] = std::move(destroy);
    lock.unlock();
    return {device.get(), [device, number](Device*) {
              std::unique_lock taking(device->mutex);
              const auto child = device->children.extract(number);
              taking.unlock();
              if (child) child.mapped()(*device);
            }};
  }

  [[nodiscard]] PFN_vkVoidFunction find(const char* name) const {
    const PFN_vkVoidFunction function = look_up(instance, name);
    require(function != nullptr, CL_INVALID_OPERATION);
    return function;
  }

  [[nodiscard]] VkPhysicalDevice physical_device(const DeviceUuid& uuid) const {
    std::uint32_t count = 0;
    VULKAN(*this, vkEnumeratePhysicalDevices)(instance, &count, nullptr);
    std::vector<VkPhysicalDevice> all(count);
    VULKAN(*this, vkEnumeratePhysicalDevices)(instance, &count, all.data());
    for (VkPhysicalDevice candidate : all) {
      VkPhysicalDeviceIDProperties identity{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
      VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &identity};
      VULKAN(*this, vkGetPhysicalDeviceProperties2)(candidate, &properties);
      if (std::ranges::equal(identity.deviceUUID, uuid)) return candidate;
    }
    throw ClError{CL_INVALID_DEVICE};
  }

  [[nodiscard]] std::uint32_t local_memory_type(std::uint32_t allowed) const {
    for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      const bool local = (memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0;
      if (local && (allowed >> type & 1) != 0) return type;
    }
    throw ClError{CL_OUT_OF_RESOURCES};
  }

  platform::Library library = platform::Library::load("libvulkan.so.1");
  PFN_vkGetInstanceProcAddr look_up = BACKSTALL_ENTRY(library, vkGetInstanceProcAddr);
  VkInstance instance = nullptr;
  VkDevice handle = nullptr;
  VkPhysicalDeviceMemoryProperties memory{};

  std::mutex mutex;
  std::map<int, Destroy> children;
  int children_made = 0;
  std::atomic<bool> closed{false};
};

VulkanExporter::VulkanExporter(const DeviceUuid& uuid) : device_(std::make_shared<Device>()) {
  Device& device = *device_;
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo wanted{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pApplicationInfo = &application};
  VkInstance instance = nullptr;
  check_vulkan(VULKAN(device, vkCreateInstance)(&wanted, nullptr, &instance));
  device.instance = instance;
  VkPhysicalDevice physical = device.physical_device(uuid);
  VULKAN(device, vkGetPhysicalDeviceMemoryProperties)(physical, &device.memory);

  const float priority = 0;
  const VkDeviceQueueCreateInfo queue{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  const std::array extensions{VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
                              VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME};
  const VkDeviceCreateInfo exporting{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &queue,
                                     .enabledExtensionCount = extensions.size(),
                                     .ppEnabledExtensionNames = extensions.data()};
  VkDevice handle = nullptr;
  check_vulkan(VULKAN(device, vkCreateDevice)(physical, &exporting, nullptr, &handle));
  device.handle = handle;
}

ExportedObject VulkanExporter::buffer(std::uint64_t bytes) const {
  const Device& device = *device_;
  require(!device.closed, CL_OUT_OF_RESOURCES);
  constexpr auto kKind = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
  const VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                  nullptr, kKind};
  const VkBufferCreateInfo shape{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &external, 0, bytes,
                                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                     VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
  // This buffer exists only so that we can ask what memory it would need.
  VkBuffer probe{};
  check_vulkan(VULKAN(device, vkCreateBuffer)(device.handle, &shape, nullptr, &probe));
  VkMemoryRequirements needs{};
  VULKAN(device, vkGetBufferMemoryRequirements)(device.handle, probe, &needs);
  VULKAN(device, vkDestroyBuffer)(device.handle, probe, nullptr);

  const VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr, kKind};
  const VkMemoryAllocateInfo wanted{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &exported, needs.size,
                                    device.local_memory_type(needs.memoryTypeBits)};
  VkDeviceMemory memory{};
  check_vulkan(VULKAN(device, vkAllocateMemory)(device.handle, &wanted, nullptr, &memory));
  const auto owner = Device::with_child(device_, [memory](const Device& parent) {
    VULKAN(parent, vkFreeMemory)(parent.handle, memory, nullptr);
  });
  const auto new_descriptor = [owner, memory] {
    const VkMemoryGetFdInfoKHR request{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr, memory, kKind};
    int descriptor = -1;
    check_vulkan(VULKAN(*owner, vkGetMemoryFdKHR)(owner->handle, &request, &descriptor));
    return descriptor;
  };
  return {new_descriptor, needs.size};
}

ExportedObject VulkanExporter::semaphore() const {
  const Device& device = *device_;
  require(!device.closed, CL_OUT_OF_RESOURCES);
  constexpr auto kKind = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
  const VkExportSemaphoreCreateInfo exported{VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, nullptr, kKind};
  const VkSemaphoreCreateInfo wanted{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &exported};
  VkSemaphore semaphore{};
  check_vulkan(VULKAN(device, vkCreateSemaphore)(device.handle, &wanted, nullptr, &semaphore));
  const auto owner = Device::with_child(device_, [semaphore](const Device& parent) {
    VULKAN(parent, vkDestroySemaphore)(parent.handle, semaphore, nullptr);
  });
  return {[owner, semaphore] {
    const VkSemaphoreGetFdInfoKHR request{VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, nullptr, semaphore,
                                          kKind};
    int descriptor = -1;
    check_vulkan(VULKAN(*owner, vkGetSemaphoreFdKHR)(owner->handle, &request, &descriptor));
    return descriptor;
  }};
}

void VulkanExporter::close() { device_->close(); }

#undef VULKAN

}  // namespace backstall::opencl::gl_sharing
