#pragma once

#include <deque>

#include "backends/opencl/api/handle.hpp"

#include "backends/opencl/gl_sharing/command_sequence.hpp"
#include "backends/opencl/gl_sharing/gl_worker.hpp"
#include "backends/opencl/gl_sharing/vulkan_exporter.hpp"

namespace backstall::opencl::gl_sharing {

// Device memory that is a buffer in both APIs.
struct ExternalBuffer {
  ExportedObject memory;
  std::shared_ptr<const GLuint> gl;
  api::Memory cl;
};

// Memory and semaphores that GL and OpenCL have both imported, so that contents cross on the device and no
// thread waits for them.
class VulkanInterop {
 public:
  // Null unless Vulkan, GL and OpenCL all have the means, on one and the same device.
  static std::unique_ptr<VulkanInterop> create(cl_context context, const std::shared_ptr<GlWorker>& gl);
  VulkanInterop(cl_context context, cl_platform_id platform, std::shared_ptr<GlWorker> gl,
                const DeviceUuid& uuid);

  std::unique_ptr<ExternalBuffer> create_buffer(std::size_t bytes);

  // It then makes no more transits or semaphores.
  void close_vulkan() { vulkan_.close(); }

  struct InteropCopy {
    std::vector<const ExternalBuffer*> external_buffers;
    // Unless it is empty, GL first waits for the chain so far. It is asked once that is enqueued, and calls
    // the crossing off if that might never end.
    std::function<bool()> sequence_can_finish;
    std::vector<GlFence> after;  // Null ones are allowed.
    std::function<void()> gl_work = [] {};
    bool caller_context_waits = false;  // Its GL context, which must be the shared one, waits too.
    // If the work ends soon, the thread waits in place of its context and the chain. That spares the GPU two
    // switches of context.
    bool caller_sleeps = false;
  };
  // Puts work of the private context into the chain. Gives its end, or null if that has passed.
  EventRef enqueue_copy(CommandSequence& sequence, const InteropCopy& copy);

  // OpenCL must own imported memory while it uses it.
  EventRef acquire_for_cl(CommandSequence& sequence,
                          const std::vector<const ExternalBuffer*>& external_buffers) const;
  EventRef release_from_cl(CommandSequence& sequence,
                           const std::vector<const ExternalBuffer*>& external_buffers) const;

 private:
  // Binary, so it serves again only once its wait has ended.
  struct Semaphore {
    ExportedObject exported;
    std::shared_ptr<const GLuint> gl;
    std::shared_ptr<std::remove_pointer_t<cl_semaphore_khr>> cl;
    EventRef waited_in_cl;
    GlFence waited_in_gl;
  };
  using Semaphores = std::deque<Semaphore>;

  Semaphore signalled_by_caller(const std::vector<GlFence>& fences);
  bool sleep_until_signalled(const GlFence& fence);
  Semaphore idle_semaphore(Semaphores& used);
  Semaphore new_semaphore();
  void recycle(Semaphores& used, Semaphore semaphore);
  std::shared_ptr<const GLuint> adopt_gl_name(GLuint name, void (*destroy)(GLsizei, const GLuint*)) const;

  cl_context context_;
  std::shared_ptr<GlWorker> worker_;
  decltype(&::clCreateSemaphoreWithPropertiesKHR) create_semaphore_;
  decltype(&::clReleaseSemaphoreKHR) release_semaphore_;
  decltype(&::clEnqueueSignalSemaphoresKHR) signal_;
  decltype(&::clEnqueueWaitSemaphoresKHR) wait_;
  decltype(&::clEnqueueAcquireExternalMemObjectsKHR) acquire_memory_;
  decltype(&::clEnqueueReleaseExternalMemObjectsKHR) release_memory_;
  VulkanExporter vulkan_;

  std::mutex mutex_;
  Semaphores cl_semaphores_;
  Semaphores caller_semaphores_;
  // Used by the one thread that has the shared context.
  Nanos usual_sleep_ = 0;
  int sleeps_to_skip_ = 0;
};

}  // namespace backstall::opencl::gl_sharing
