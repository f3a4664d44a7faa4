#include "backends/opencl/gl_sharing/state.hpp"

#include "backends/opencl/api/info.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {

SharedContext::~SharedContext() {
  interop.reset();
  // So that the program cannot exit while our context is being taken down.
  if (gl) gl->retire(pending_tasks->all == 0 && !runtime::inside_callback());
}

bool SharedContext::waits_on_user_event() const {
  return awaited_user_events > 0 || (has_untracked_uses && unset_user_events > 0);
}

namespace {

std::atomic<std::uint64_t> shadow_bytes{0};

std::uint64_t bytes_held_by(const SharedObject& shared) {
  return shared.object.bytes() * (shared.external_buffer ? 2 : 1);
}

// NVIDIA copies no buffer to a 1D array, and loses writes from the device to the upper levels of a cube's
// faces.
bool interop_supports(const GlObject& object) {
  return object.type != CL_GL_OBJECT_TEXTURE1D_ARRAY && !(object.is_cube_face() && object.level > 0);
}

}  // namespace

SharedObject::SharedObject(std::shared_ptr<SharedContext> owner, const GlObject& gl_object,
                           cl_mem_flags access)
    : group(std::move(owner)), object(gl_object), flags(access) {
  // Without a transit, its contents go through the host.
  if (group->interop && interop_supports(object))
    catch_status([&] { external_buffer = group->interop->create_buffer(object.bytes()); });
  runtime::raise_to(runtime::status_of(Fix::kSharing).peak_device_bytes,
                    shadow_bytes += bytes_held_by(*this));
}

SharedObject::~SharedObject() { shadow_bytes -= bytes_held_by(*this); }

std::shared_ptr<SharedContext> group_of(cl_context context) {
  require(context != nullptr, CL_INVALID_CONTEXT);
  if (auto group = look_up(&Registry::contexts, context)) return group;
  if (provides_any()) {
    // The program may have released a context that its objects keep alive.
    const std::lock_guard lock(registry().mutex);
    for (const auto& [handle, entry] : registry().memories.entries) {
      if (entry.value.shared->group->context == context) return entry.value.shared->group;
    }
  }
  const auto properties =
      api::info_list<cl_context_properties>(next.clGetContextInfo, CL_CONTEXT_PROPERTIES, context);
  for (std::size_t key = 0; key + 1 < properties.size(); key += 2) {
    if (properties[key] == CL_GL_CONTEXT_KHR && properties[key + 1] != 0) return nullptr;
  }
  throw ClError{CL_INVALID_CONTEXT};
}

}  // namespace backstall::opencl::gl_sharing
