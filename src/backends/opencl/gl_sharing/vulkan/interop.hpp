// Memory and semaphores that Vulkan exports and both GL and OpenCL import. With them, contents are copied on
// the device and no thread has to wait. Messages to users call this "the bridge".

#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/gl_sharing/cl/command_sequence.hpp"
#include "backends/opencl/gl_sharing/gl/worker.hpp"
#include "backends/opencl/gl_sharing/vulkan/exporter.hpp"
#include "platform/clock.hpp"

namespace backstall::opencl::gl_sharing {

// Device memory that is a buffer in both APIs.
struct ExternalBuffer {
  ExportedObject memory;
  std::shared_ptr<const GLuint> gl;
  api::Memory cl;
};

class VulkanInterop {
 public:
  // Null unless Vulkan, GL and OpenCL all have the extensions, on the same device.
  static std::unique_ptr<VulkanInterop> create(const api::Table& cl, cl_context context,
                                               const std::shared_ptr<GlWorker>& worker);
  VulkanInterop(const api::Table& cl, cl_context context, cl_platform_id platform,
                std::shared_ptr<GlWorker> worker, const DeviceUuid& uuid);

  std::unique_ptr<ExternalBuffer> create_buffer(std::size_t bytes);

  // After this, no more buffers or semaphores can be made. The existing ones stay usable.
  void close_vulkan() { vulkan_.close(); }

  // GL's half of a copy, and how it is ordered with other work.
  struct InteropCopy {
    std::vector<const ExternalBuffer*> external_buffers;
    // If this is set, GL first waits for the sequence so far. It is called once the signal is enqueued. If it
    // returns false, the sequence might never finish, and the copy is abandoned with an error.
    std::function<bool()> sequence_can_finish;
    std::vector<GlFence> after;  // GL also waits for these. Null ones are allowed.
    std::function<void()> gl_work = [] {};
    // The caller's GL context, which must be the shared one, also waits for the work.
    bool caller_context_waits = false;
    // If the work ends soon, the calling thread sleeps until then, so that neither its GL context nor the
    // sequence has to wait. That saves the GPU two context switches.
    bool caller_sleeps = false;
  };
  // Runs `gl_work` in the worker's context, and makes the sequence wait for it. Returns the event of that
  // wait, or null if the work has already ended.
  EventRef enqueue_copy(CommandSequence& sequence, const InteropCopy& copy);

  // OpenCL must acquire imported memory before it uses it, and release it afterwards.
  EventRef acquire_for_cl(CommandSequence& sequence,
                          const std::vector<const ExternalBuffer*>& external_buffers) const;
  EventRef release_from_cl(CommandSequence& sequence,
                           const std::vector<const ExternalBuffer*>& external_buffers) const;

 private:
  // A binary semaphore, which can be used again only after the wait for it has ended.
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

  const api::Table& cl_;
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
  // Only the thread on which the program's shared GL context is current uses these two.
  Nanos usual_sleep_ = 0;
  int sleeps_to_skip_ = 0;
};

}  // namespace backstall::opencl::gl_sharing
