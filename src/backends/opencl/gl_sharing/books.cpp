#include "backends/opencl/gl_sharing/books.hpp"

#include "backends/opencl/api/info.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::gl_sharing {

Group::~Group() {
  bridge.reset();
  // So that the program cannot exit while our context is being taken down.
  if (gl) gl->retire(errands->all == 0 && !runtime::inside_callback());
}

bool Group::gated() const { return awaited_user_events > 0 || (blind && unset_user_events > 0); }

namespace {

std::atomic<std::uint64_t> bytes_in_twins{0};

std::uint64_t bytes_held_by(const Shared& shared) { return shared.object.bytes() * (shared.transit ? 2 : 1); }

// NVIDIA copies no buffer to a 1D array, and loses writes from the device to the upper levels of a cube's
// faces.
bool suits_bridge(const GlObject& object) {
  return object.type != CL_GL_OBJECT_TEXTURE1D_ARRAY && !(object.is_cube_face() && object.level > 0);
}

}  // namespace

Shared::Shared(std::shared_ptr<Group> owner, const GlObject& gl_object, cl_mem_flags access)
    : group(std::move(owner)), object(gl_object), flags(access) {
  // Without a transit, its contents go through the host.
  if (group->bridge && suits_bridge(object))
    outcome_of([&] { transit = group->bridge->transit(object.bytes()); });
  runtime::raise_to(runtime::status_of(Fix::kSharing).peak_device_bytes,
                    bytes_in_twins += bytes_held_by(*this));
}

Shared::~Shared() { bytes_in_twins -= bytes_held_by(*this); }

std::shared_ptr<Group> group_of(cl_context context) {
  require(context != nullptr, CL_INVALID_CONTEXT);
  if (auto group = look_up(&Books::contexts, context)) return group;
  if (provides_any()) {
    // The program may have released a context that its objects keep alive.
    const std::lock_guard lock(books().mutex);
    for (const auto& [handle, entry] : books().memories.entries) {
      if (entry.value.shared->group->context == context) return entry.value.shared->group;
    }
  }
  const auto properties =
      api::info_list<cl_context_properties>(next.clGetContextInfo, CL_CONTEXT_PROPERTIES, context);
  for (std::size_t key = 0; key + 1 < properties.size(); key += 2) {
    if (properties[key] == CL_GL_CONTEXT_KHR && properties[key + 1] != 0) return nullptr;
  }
  throw Failure{CL_INVALID_CONTEXT};
}

}  // namespace backstall::opencl::gl_sharing
