// What the fix knows about the contexts, memory objects and events that it provides.

#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/gl_sharing/cl/event_owner.hpp"
#include "backends/opencl/gl_sharing/gl/object.hpp"
#include "backends/opencl/gl_sharing/gl/worker.hpp"
#include "backends/opencl/gl_sharing/vulkan/interop.hpp"
#include "platform/thread.hpp"
#include "runtime/objects/object_table.hpp"

namespace backstall::opencl::gl_sharing {

class SharingLayer;

// Counts a context's AsyncGlTasks that have not yet set their user event.
struct PendingGlTasks {
  std::atomic<int> all{0};
  std::atomic<int> blocking_queues{0};  // Those that a command in a queue waits for.
};

// An OpenCL context whose sharing the fix provides.
struct SharedContext {
  SharedContext(SharingLayer& owner, cl_context context) : layer(owner), handle(context) {}
  SharedContext(const SharedContext&) = delete;
  SharedContext& operator=(const SharedContext&) = delete;
  ~SharedContext();

  // Whether some command may be waiting for one of the program's user events. If so, waiting for a queue
  // could deadlock, because the waiting thread may be the one that would set the event.
  [[nodiscard]] bool waits_on_user_event() const;
  // A copy on the device makes GL wait for a queue. That is safe only if the queue can finish with no more
  // help from the program or the GL worker.
  [[nodiscard]] bool can_use_interop() const {
    return interop && !waits_on_user_event() && pending_tasks->blocking_queues == 0;
  }

  SharingLayer& layer;
  cl_context handle;
  std::vector<cl_context_properties> properties;  // As the program gave them.
  std::shared_ptr<GlWorker> worker;
  std::unique_ptr<VulkanInterop> interop;  // Null if all copies go through the host.
  std::shared_ptr<PendingGlTasks> pending_tasks = std::make_shared<PendingGlTasks>();
  std::atomic<int> unset_user_events{0};
  std::atomic<int> awaited_user_events{0};  // The unset ones that have been in a wait list.
  // Copies that a release could not wait for because of a user event, each with the releasing thread.
  // Guarded by the layer's lock.
  std::vector<std::pair<platform::ThreadId, EventRef>> postponed_waits;
};

// What must have completed before an acquired object may be copied from GL. Either may be null.
struct AcquireSync {
  EventRef wait_list_done;
  GlFence gl_fence;
};

// A GL object, and the OpenCL memory object that shadows it. The program takes the shadow for the GL object.
struct SharedObject {
  enum class Contents {
    kOwnedByGl,  // The program has not acquired the object.
    kAcquired,   // No command has used it since the acquire, so nothing has been copied.
    kCopying,    // A thread is enqueueing the copy from GL.
    kInShadow,   // The copy from GL is enqueued, and `copied_from_gl` is its end.
  };

  SharedObject(std::shared_ptr<SharedContext> owner, const GlObject& gl_object, cl_mem_flags access);
  SharedObject(const SharedObject&) = delete;
  SharedObject& operator=(const SharedObject&) = delete;
  ~SharedObject();

  // True for a buffer or a buffer texture.
  [[nodiscard]] bool is_linear() const { return object.buffer != 0; }

  std::shared_ptr<SharedContext> context;
  GlObject object;
  cl_mem_flags flags;
  // Copies on the device pass through this. It cannot serve as the shadow, because NVIDIA 580 mishandles
  // views of imported memory. Test, on a GPU: the check `views` (see "Tests" in docs/sharing.md).
  std::unique_ptr<ExternalBuffer> external_buffer;
  cl_mem shadow = nullptr;
  api::Memory buffer_under_image;  // Owns the shadow of a buffer texture, of which the program has an image.
  api::Queue side_queue;           // Used only by the thread that has set `contents` to kCopying.

  // The rest is guarded by the layer's lock.
  Contents contents = Contents::kOwnedByGl;
  bool written = false;           // Since the acquire, a command may have written to the shadow.
  bool copied_on_device = false;  // The copy from GL used the Vulkan interop.
  AcquireSync acquire_sync;
  EventRef copied_from_gl;
  EventRef last_release;  // The end of the last release that followed a use.
};
using SharedObjects = std::vector<std::shared_ptr<SharedObject>>;

// The fix attaches these three to handles in the object table. Destroying one may call the driver.

struct ContextEntry {
  static constexpr auto kKind = runtime::ObjectKind::kContext;
  std::shared_ptr<SharedContext> context;
};

struct MemoryEntry {
  static constexpr auto kKind = runtime::ObjectKind::kMemory;
  std::shared_ptr<SharedObject> shared;
  bool is_view = false;  // A sub-buffer or an image that the program made from the shadow.
};

struct EventEntry {
  static constexpr auto kKind = runtime::ObjectKind::kEvent;
  cl_command_type type = 0;                // The type that the program must see.
  std::shared_ptr<SharedContext> context;  // Only for a user event of the program's, until it is set.
  bool awaited = false;                    // That user event has been in a wait list.
};

}  // namespace backstall::opencl::gl_sharing
