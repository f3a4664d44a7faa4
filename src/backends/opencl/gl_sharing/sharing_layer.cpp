#include "backends/opencl/gl_sharing/sharing_layer.hpp"

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/gl_sharing/handlers.hpp"

namespace backstall::opencl::gl_sharing {

SharingLayer::SharingLayer(api::Table& top, Dependencies dependencies, OpenWindowSystem open)
    : Layer(top), dependencies_(std::move(dependencies)), open_window_system_(std::move(open)) {
  // This takes every command, so it must come before the handlers of acquire and release, which replace it.
  install_use_tracking(top, *this);
  install_acquire_release(top, *this);
  install_context_calls(top, *this);
  install_memory_calls(top, *this);
  install_event_calls(top, *this);
  install_extension_calls(top, *this);
}

void SharingLayer::add_context(const std::shared_ptr<SharedContext>& context,
                               std::span<const cl_device_id> devices) {
  Provided& provided = *provided_;
  attach(context->handle, ContextEntry{context});
  const Lock objects = lock();
  provided.devices.insert(devices.begin(), devices.end());
}

void SharingLayer::add_memory(cl_mem memory, const MemoryEntry& entry) {
  {
    const Lock objects = lock();
    provided_->memories.insert(memory);
  }
  attach(memory, entry);
}

std::shared_ptr<SharedContext> SharingLayer::shared_context(cl_context handle) const {
  require(handle != nullptr, CL_INVALID_CONTEXT);
  std::shared_ptr<SharedContext> found = look_up<ContextEntry>(handle).context;
  if (!found && is_active()) {
    // The program may have released a context that its memory objects still keep alive.
    for_each_shared_object(lock(), [&](const std::shared_ptr<SharedObject>& shared) {
      if (!found && shared->context->handle == handle) found = shared->context;
    });
  }
  if (found) return found;
  const auto properties =
      api::info_list<cl_context_properties>(next().clGetContextInfo, CL_CONTEXT_PROPERTIES, handle);
  for (std::size_t key = 0; key + 1 < properties.size(); key += 2) {
    if (properties[key] == CL_GL_CONTEXT_KHR && properties[key + 1] != 0) return nullptr;
  }
  throw ClError{CL_INVALID_CONTEXT};
}

bool SharingLayer::has_provided_context_on(cl_device_id device) const {
  if (!is_active()) return false;
  const Lock objects = lock();
  return provided_->devices.contains(device);
}

std::vector<cl_event> SharingLayer::note_wait_list(api::List<cl_event> waits) {
  std::vector<cl_event> fences;
  if (waits.count == 0) return fences;
  const Lock objects = lock();
  for (cl_event event : waits.span()) {
    auto* entry = objects.find<EventEntry>(event);
    if (entry == nullptr) continue;
    if (entry->type == CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR) fences.push_back(event);
    if (entry->context && !std::exchange(entry->awaited, true)) ++entry->context->awaited_user_events;
  }
  return fences;
}

}  // namespace backstall::opencl::gl_sharing
