#pragma once

#include <deque>

#include "backends/opencl/api/handle.hpp"

#include "backends/opencl/gl_sharing/chain.hpp"
#include "backends/opencl/gl_sharing/private_context.hpp"
#include "backends/opencl/gl_sharing/vulkan_exporter.hpp"

namespace backstall::opencl::gl_sharing {

// Device memory that is a buffer in both APIs.
struct Transit {
  Exported memory;
  std::shared_ptr<const GLuint> gl;
  api::Memory cl;
};

// Memory and semaphores that GL and OpenCL have both imported, so that contents cross on the device and no
// thread waits for them.
class Bridge {
 public:
  // Null unless Vulkan, GL and OpenCL all have the means, on one and the same device.
  static std::unique_ptr<Bridge> build(cl_context context, const std::shared_ptr<PrivateContext>& gl);
  Bridge(cl_context context, cl_platform_id platform, std::shared_ptr<PrivateContext> gl,
         const DeviceUuid& uuid);

  std::unique_ptr<Transit> transit(std::size_t bytes);

  // It then makes no more transits or semaphores.
  void close_vulkan() { vulkan_.close(); }

  struct Crossing {
    std::vector<const Transit*> transits;
    // Unless it is empty, GL first waits for the chain so far. It is asked once that is enqueued, and calls
    // the crossing off if that might never end.
    std::function<bool()> chain_will_end;
    std::vector<GlFence> after;  // Null ones are allowed.
    std::function<void()> gl_work = [] {};
    bool holds_up_caller = false;  // Its GL context, which must be the shared one, waits too.
    // If the work ends soon, the thread waits in place of its context and the chain. That spares the GPU two
    // switches of context.
    bool caller_sleeps = false;
  };
  // Puts work of the private context into the chain. Gives its end, or null if that has passed.
  EventRef cross(Chain& chain, const Crossing& crossing);

  // OpenCL must own imported memory while it uses it.
  EventRef take(Chain& chain, const std::vector<const Transit*>& transits) const;
  EventRef give_back(Chain& chain, const std::vector<const Transit*>& transits) const;

 private:
  // Binary, so it serves again only once its wait has ended.
  struct Semaphore {
    Exported exported;
    std::shared_ptr<const GLuint> gl;
    std::shared_ptr<std::remove_pointer_t<cl_semaphore_khr>> cl;
    EventRef waited_in_cl;
    GlFence waited_in_gl;
  };
  using Semaphores = std::deque<Semaphore>;

  Semaphore signalled_by_caller(const std::vector<GlFence>& fences);
  bool sleep_until_passed(const GlFence& fence);
  Semaphore idle_semaphore(Semaphores& used);
  Semaphore new_semaphore();
  void keep(Semaphores& used, Semaphore semaphore);
  std::shared_ptr<const GLuint> gl_name(GLuint name, void (*destroy)(GLsizei, const GLuint*)) const;

  cl_context context_;
  std::shared_ptr<PrivateContext> gl_;
  decltype(&::clCreateSemaphoreWithPropertiesKHR) create_semaphore_;
  decltype(&::clReleaseSemaphoreKHR) release_semaphore_;
  decltype(&::clEnqueueSignalSemaphoresKHR) signal_;
  decltype(&::clEnqueueWaitSemaphoresKHR) wait_;
  decltype(&::clEnqueueAcquireExternalMemObjectsKHR) take_;
  decltype(&::clEnqueueReleaseExternalMemObjectsKHR) give_back_;
  VulkanExporter vulkan_;

  std::mutex mutex_;
  Semaphores with_cl_;
  Semaphores with_caller_;
  // Used by the one thread that has the shared context.
  Nanos usual_sleep_ = 0;
  int sleeps_to_skip_ = 0;
};

}  // namespace backstall::opencl::gl_sharing
