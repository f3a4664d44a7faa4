#pragma once

#include <unordered_map>
#include <unordered_set>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/gl_sharing/vulkan_interop.hpp"
#include "platform/thread.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::gl_sharing {

// Tasks of the private context that have yet to complete a user event of ours.
struct PendingGlTasks {
  std::atomic<int> all{0};
  std::atomic<int> blocking_queues{0};
};

// An OpenCL context whose sharing we provide.
struct SharedContext {
  SharedContext() = default;
  SharedContext(const SharedContext&) = delete;
  SharedContext& operator=(const SharedContext&) = delete;
  ~SharedContext();

  // Some command may be waiting for a user event of the program's.
  [[nodiscard]] bool waits_on_user_event() const;
  // GL may be made to wait for a queue, as that needs no more from any thread.
  [[nodiscard]] bool can_use_interop() const {
    return interop && !waits_on_user_event() && pending_tasks->blocking_queues == 0;
  }

  cl_context context = nullptr;
  std::vector<cl_context_properties> properties;  // As the program gave them.
  std::shared_ptr<GlWorker> gl;
  std::unique_ptr<VulkanInterop> interop;
  std::shared_ptr<PendingGlTasks> pending_tasks = std::make_shared<PendingGlTasks>();
  std::atomic<int> unset_user_events{0};
  std::atomic<int> awaited_user_events{0};
  // Releases that could not wait for their copies, and their threads. Under the books' lock.
  std::vector<std::pair<platform::ThreadId, EventRef>> postponed_waits;
};

// What must have ended before an acquired object's contents may be taken from GL. Either may be null.
struct AcquireSync {
  EventRef cl_event_ref;
  GlFence gl_fence;
};

// A GL object, and its twin in OpenCL.
struct SharedObject {
  enum class Contents { kOwnedByGl, kAcquired, kCopying, kInShadow };

  SharedObject(std::shared_ptr<SharedContext> owner, const GlObject& gl_object, cl_mem_flags access);
  SharedObject(const SharedObject&) = delete;
  SharedObject& operator=(const SharedObject&) = delete;
  ~SharedObject();

  [[nodiscard]] bool is_linear() const { return object.buffer != 0; }

  std::shared_ptr<SharedContext> group;
  GlObject object;
  cl_mem_flags flags;
  // The program never sees this: drivers mishandle views of imported memory.
  std::unique_ptr<ExternalBuffer> external_buffer;
  cl_mem shadow = nullptr;
  api::Memory buffer_under_image;  // The twin of a buffer texture.
  api::Queue side_queue;           // Used by the thread that fetches the contents.

  // Under the books' lock.
  Contents contents = Contents::kOwnedByGl;
  bool written = false;
  bool copied_on_device = false;  // Its contents came over the bridge.
  AcquireSync acquire_sync;
  EventRef fetched;
  EventRef left;  // The end of its last use.
};
using SharedObjects = std::vector<std::shared_ptr<SharedObject>>;

struct MemoryEntry {
  std::shared_ptr<SharedObject> shared;
  bool is_view = false;
};

struct EventEntry {
  cl_command_type type = 0;
  std::shared_ptr<SharedContext> group;  // Of a user event, until it is set.
  bool awaited = false;
};

// The program's handles of one kind, for as long as it holds them.
template <class Handle, class Value>
struct HandleMap {
  struct Entry {
    Value value;
    std::uint32_t references = 1;
  };
  [[nodiscard]] Value* find(Handle handle) {
    const auto found = entries.find(handle);
    return found != entries.end() ? &found->second.value : nullptr;
  }

  std::unordered_map<Handle, Entry> entries;
};

// Lock `mutex` around any use, and let nothing that owns a driver's object end meanwhile.
struct Registry {
  std::mutex mutex;
  HandleMap<cl_context, std::shared_ptr<SharedContext>> contexts;
  HandleMap<cl_mem, MemoryEntry> memories;
  HandleMap<cl_event, EventEntry> events;
  std::unordered_set<cl_device_id> served_devices;
};

inline Registry& registry() { return runtime::per_process<Registry>(); }
// Until a context is provided, the fix costs other calls nothing.
inline bool provides_any() { return runtime::exists_in_process<Registry>(); }
// The program has extension functions that can use objects where we do not see it.
inline std::atomic<bool> has_untracked_uses{false};

// A copy of the entry; empty if there is none.
template <class Handle, class Value>
Value look_up(HandleMap<Handle, Value> Registry::*which, Handle handle) {
  if (!provides_any()) return {};
  const std::lock_guard lock(registry().mutex);
  const Value* value = (registry().*which).find(handle);
  return value != nullptr ? *value : Value{};
}

template <class Handle, class Value>
void enter(HandleMap<Handle, Value> Registry::*which, Handle handle, Value value) {
  typename HandleMap<Handle, Value>::Entry entry{std::move(value)};
  const std::lock_guard lock(registry().mutex);
  std::swap((registry().*which).entries[handle], entry);
}

// Gives the entry if that was the last reference.
template <class Handle, class Value>
Value count_reference(HandleMap<Handle, Value> Registry::*which, Handle handle, int change) {
  if (!provides_any()) return {};
  const std::lock_guard lock(registry().mutex);
  auto& entries = (registry().*which).entries;
  const auto found = entries.find(handle);
  if (found == entries.end()) return {};
  found->second.references += change;
  if (found->second.references > 0) return {};
  return std::move(entries.extract(found).mapped().value);
}

// Null if the driver itself shares in that context. Throws CL_INVALID_CONTEXT if nobody does.
std::shared_ptr<SharedContext> group_of(cl_context context);

}  // namespace backstall::opencl::gl_sharing
