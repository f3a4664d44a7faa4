#pragma once

#include <unordered_map>
#include <unordered_set>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/gl_sharing/bridge.hpp"
#include "platform/thread.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl::gl_sharing {

// Tasks of the private context that have yet to complete a user event of ours.
struct Errands {
  std::atomic<int> all{0};
  std::atomic<int> holding_up_queues{0};
};

// An OpenCL context whose sharing we provide.
struct Group {
  Group() = default;
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  // Some command may be waiting for a user event of the program's.
  [[nodiscard]] bool gated() const;
  // GL may be made to wait for a queue, as that needs no more from any thread.
  [[nodiscard]] bool bridge_is_open() const { return bridge && !gated() && errands->holding_up_queues == 0; }

  cl_context context = nullptr;
  std::vector<cl_context_properties> properties;  // As the program gave them.
  std::shared_ptr<PrivateContext> gl;
  std::unique_ptr<Bridge> bridge;
  std::shared_ptr<Errands> errands = std::make_shared<Errands>();
  std::atomic<int> unset_user_events{0};
  std::atomic<int> awaited_user_events{0};
  // Releases that could not wait for their copies, and their threads. Under the books' lock.
  std::vector<std::pair<platform::ThreadId, EventRef>> unawaited_landings;
};

// What must have ended before an acquired object's contents may be taken from GL. Either may be null.
struct Arrival {
  EventRef in_cl;
  GlFence in_gl;
};

// A GL object, and its twin in OpenCL.
struct Shared {
  enum class Contents { kGls, kAcquired, kComing, kHere };

  Shared(std::shared_ptr<Group> owner, const GlObject& gl_object, cl_mem_flags access);
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared();

  [[nodiscard]] bool is_linear() const { return object.buffer != 0; }

  std::shared_ptr<Group> group;
  GlObject object;
  cl_mem_flags flags;
  // The program never sees this: drivers mishandle views of imported memory.
  std::unique_ptr<Transit> transit;
  cl_mem twin = nullptr;
  api::Memory buffer_under_image;  // The twin of a buffer texture.
  api::Queue side_queue;           // Used by the thread that fetches the contents.

  // Under the books' lock.
  Contents contents = Contents::kGls;
  bool written = false;
  bool crossed = false;  // Its contents came over the bridge.
  Arrival arrival;
  EventRef fetched;
  EventRef left;  // The end of its last use.
};
using SharedList = std::vector<std::shared_ptr<Shared>>;

struct SharedEntry {
  std::shared_ptr<Shared> shared;
  bool is_view = false;
};

struct EventEntry {
  cl_command_type type = 0;
  std::shared_ptr<Group> group;  // Of a user event, until it is set.
  bool awaited = false;
};

// The program's handles of one kind, for as long as it holds them.
template <class Handle, class Value>
struct Register {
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
struct Books {
  std::mutex mutex;
  Register<cl_context, std::shared_ptr<Group>> contexts;
  Register<cl_mem, SharedEntry> memories;
  Register<cl_event, EventEntry> events;
  std::unordered_set<cl_device_id> served_devices;
};

inline Books& books() { return runtime::per_process<Books>(); }
// Until a context is provided, the fix costs other calls nothing.
inline bool provides_any() { return runtime::exists_in_process<Books>(); }
// The program has extension functions that can use objects where we do not see it.
inline std::atomic<bool> blind{false};

// A copy of the entry; empty if there is none.
template <class Handle, class Value>
Value look_up(Register<Handle, Value> Books::*which, Handle handle) {
  if (!provides_any()) return {};
  const std::lock_guard lock(books().mutex);
  const Value* value = (books().*which).find(handle);
  return value != nullptr ? *value : Value{};
}

template <class Handle, class Value>
void enter(Register<Handle, Value> Books::*which, Handle handle, Value value) {
  typename Register<Handle, Value>::Entry entry{std::move(value)};
  const std::lock_guard lock(books().mutex);
  std::swap((books().*which).entries[handle], entry);
}

// Gives the entry if that was the last reference.
template <class Handle, class Value>
Value count_reference(Register<Handle, Value> Books::*which, Handle handle, int change) {
  if (!provides_any()) return {};
  const std::lock_guard lock(books().mutex);
  auto& entries = (books().*which).entries;
  const auto found = entries.find(handle);
  if (found == entries.end()) return {};
  found->second.references += change;
  if (found->second.references > 0) return {};
  return std::move(entries.extract(found).mapped().value);
}

// Null if the driver itself shares in that context. Throws CL_INVALID_CONTEXT if nobody does.
std::shared_ptr<Group> group_of(cl_context context);

}  // namespace backstall::opencl::gl_sharing
