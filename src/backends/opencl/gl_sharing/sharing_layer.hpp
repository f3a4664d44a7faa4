// The layer of the fix `sharing`. Each shared GL object gets a shadow, an ordinary OpenCL memory object. The
// contents are copied to the shadow at its first use after an acquire, and back at the release.

#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <unordered_set>
#include <utility>
#include <vector>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/gl_sharing/cl/event_owner.hpp"
#include "backends/opencl/gl_sharing/gl/window_system.hpp"
#include "backends/opencl/gl_sharing/shared_objects.hpp"
#include "backends/opencl/gl_sharing/sharing.hpp"
#include "runtime/per_process.hpp"

namespace backstall::opencl::gl_sharing {

// This class holds the state. The functions that handle the calls are listed in handlers.hpp.
class SharingLayer : public api::Layer {
 public:
  using Lock = runtime::ObjectTable::Locked;
  using OpenWindowSystem = std::function<std::unique_ptr<WindowSystem>(const GlContextHandle&)>;

  SharingLayer(api::Table& top, Dependencies dependencies, OpenWindowSystem open);

  // Makes `entry` call `Handler(*this, arguments...)`.
  template <auto Handler, class Result, class... Arguments>
  void handle(api::Entry<Result(Arguments...)>& entry) {
    entry = api::Entry<Result(Arguments...)>(
        [](void* self, Arguments... arguments) {
          return Handler(*static_cast<SharingLayer*>(self), arguments...);
        },
        this);
  }

  // For api::intercept(), which sends every command through `call`. It is defined in use_tracking.cpp.
  static constexpr bool intercepts(api::Function function) {
    return trace::enqueues(api::operation_of(function));
  }
  template <api::Function F, class Result, class... Arguments>
  Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments);

  [[nodiscard]] const Dependencies& dependencies() const { return dependencies_; }
  [[nodiscard]] std::unique_ptr<WindowSystem> window_system_of(const GlContextHandle& context) const {
    return open_window_system_(context);
  }
  EventOwner& events() { return events_; }
  std::atomic<std::uint64_t>& shadow_bytes() { return shadow_bytes_; }

  // False until the fix has provided a context. Frequent calls ask this first, and then pass straight
  // through.
  [[nodiscard]] bool is_active() const { return provided_.exists(); }
  // The program has fetched an extension function that can use memory objects without passing this layer.
  [[nodiscard]] bool has_untracked_uses() const { return has_untracked_uses_; }
  // Returns false if it was set already.
  bool set_has_untracked_uses() { return !has_untracked_uses_.exchange(true); }

  // The object table's lock also guards the fix's own state. While it is held, never call the driver, and
  // never destroy anything that owns one of the driver's objects, such as an EventRef or an entry.
  [[nodiscard]] Lock lock() const { return dependencies_.objects.lock(); }

  // The functions from here on take the lock themselves, unless they are given it.

  void add_context(const std::shared_ptr<SharedContext>& context, std::span<const cl_device_id> devices);
  void add_memory(cl_mem memory, const MemoryEntry& entry);
  void add_event(cl_event event, const EventEntry& entry) { attach(event, entry); }

  // A copy of the handle's entry, or an empty entry if it has none.
  template <class Entry>
  [[nodiscard]] Entry look_up(const void* handle) const {
    if (!is_active()) return {};
    const Lock objects = lock();
    const Entry* entry = objects.find<Entry>(handle);
    return entry != nullptr ? *entry : Entry{};
  }

  // For an object's last release. Returns its entry, or an empty entry if it has none.
  template <class Entry>
  Entry remove(const void* handle) {
    if (!is_active()) return {};
    const Lock objects = lock();
    if constexpr (Entry::kKind == runtime::ObjectKind::kMemory) provided_->memories.erase(handle);
    return objects.detach<Entry>(handle).value_or(Entry{});
  }

  // Calls `visit` with each shared object that the program holds, and again for each of its views.
  template <class Visitor>
  void for_each_shared_object(const Lock& objects, Visitor&& visit) const {
    for (const void* memory : provided_->memories) {
      if (const auto* entry = objects.find<MemoryEntry>(memory)) visit(entry->shared);
    }
  }

  // Null if the driver itself shares in that context. Throws CL_INVALID_CONTEXT if nobody does.
  [[nodiscard]] std::shared_ptr<SharedContext> shared_context(cl_context handle) const;
  [[nodiscard]] bool has_provided_context_on(cl_device_id device) const;

  // Call this before a command is enqueued. It notes which of the program's user events the command waits
  // for, and returns the events in the list that were made from GL fences.
  std::vector<cl_event> note_wait_list(api::List<cl_event> waits);

 private:
  // Guarded by the lock.
  struct Provided {
    std::unordered_set<cl_device_id> devices;
    // The handles that have a MemoryEntry, so that finding them all needs no walk of the whole object table.
    std::unordered_set<const void*> memories;
  };

  template <class Entry>
  void attach(const void* handle, const Entry& entry) {
    // If the handle has been reused, this keeps its old entry alive until the lock is released.
    const auto stale = lock().attach(handle, Entry::kKind, entry);
  }

  Dependencies dependencies_;
  OpenWindowSystem open_window_system_;
  EventOwner events_{next()};
  runtime::PerProcess<Provided> provided_;
  std::atomic<bool> has_untracked_uses_{false};
  std::atomic<std::uint64_t> shadow_bytes_{0};
};

}  // namespace backstall::opencl::gl_sharing
