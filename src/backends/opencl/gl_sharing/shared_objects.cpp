#include "backends/opencl/gl_sharing/shared_objects.hpp"

#include <cstdint>

#include "backends/opencl/gl_sharing/sharing_layer.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

std::uint64_t bytes_held_by(const SharedObject& shared) {
  return shared.object.bytes() * (shared.external_buffer ? 2 : 1);
}

// Workaround for NVIDIA 580, which cannot copy a buffer to a 1D array, and loses writes from the device to
// the levels above 0 of a cube map's faces. Test, on a GPU: the check `targets` (see docs/sharing.md).
bool interop_supports(const GlObject& object) {
  return object.type != CL_GL_OBJECT_TEXTURE1D_ARRAY && !(object.is_cube_face() && object.level > 0);
}

}  // namespace

SharedContext::~SharedContext() {
  interop.reset();
  // Wait for the worker where that is safe, so that the program cannot exit while its GL context is
  // destroyed.
  if (worker) worker->retire(pending_tasks->all == 0 && !runtime::inside_callback());
}

bool SharedContext::waits_on_user_event() const {
  return awaited_user_events > 0 || (layer.has_untracked_uses() && unset_user_events > 0);
}

SharedObject::SharedObject(std::shared_ptr<SharedContext> owner, const GlObject& gl_object,
                           cl_mem_flags access)
    : context(std::move(owner)), object(gl_object), flags(access) {
  // A failure is harmless: without an external buffer, the object is copied through the host.
  if (context->interop && interop_supports(object))
    catch_status([&] { external_buffer = context->interop->create_buffer(object.bytes()); });
  runtime::raise_to(runtime::status_of(Fix::kSharing).peak_device_bytes,
                    context->layer.shadow_bytes() += bytes_held_by(*this));
}

SharedObject::~SharedObject() { context->layer.shadow_bytes() -= bytes_held_by(*this); }

}  // namespace backstall::opencl::gl_sharing
