#include "backends/opengl/state/uses.hpp"

#include <algorithm>

namespace backstall::opengl {
namespace {

constexpr std::uint64_t kAllBindings = UINT64_MAX;

std::uint64_t query_storage_mask(const Context& context, Name program) {
  const Driver& driver = *context.driver;
  if (driver.get_program_interface == nullptr || driver.is_program(program) == GL_FALSE) return kAllBindings;
  GLint blocks = 0;
  driver.get_program_interface(program, GL_SHADER_STORAGE_BLOCK, GL_ACTIVE_RESOURCES, &blocks);
  std::uint64_t mask = 0;
  for (GLint block = 0; block < blocks; ++block) {
    const GLenum property = GL_BUFFER_BINDING;
    GLint binding = 0;
    driver.get_program_resource(program, GL_SHADER_STORAGE_BLOCK, block, 1, &property, 1, nullptr, &binding);
    mask |= std::uint64_t{1} << std::clamp(binding, 0, 63);
  }
  return mask;
}

// Applications leave the buffers of earlier passes bound, so a bound storage buffer counts as used only if
// the current program object has a block at that binding.
std::uint64_t storage_mask(Context& context) {
  const Name program = context.bindings.program;
  if (program == 0) return kAllBindings;
  ShareGroup& group = *context.group;
  {
    const std::lock_guard lock(group.mutex);
    if (const auto known = group.storage_masks.find(program); known != group.storage_masks.end())
      return known->second;
  }
  if (!context.allows_own_calls()) return kAllBindings;
  const std::uint64_t mask = query_storage_mask(context, program);
  const std::lock_guard lock(group.mutex);
  return group.storage_masks[program] = mask;
}

void list_dispatch_uses(Context& context, const Call& call, std::vector<Object>& uses) {
  const Bindings& bindings = context.bindings;
  const std::uint64_t mask = storage_mask(context);
  for (const Bindings::Slot& slot : bindings.indexed_buffers) {
    if (slot.target != GL_SHADER_STORAGE_BUFFER || (mask >> std::min(slot.index, 63U) & 1) != 0)
      uses.push_back({Object::kBuffer, slot.name});
  }
  for (const Bindings::Slot& slot : bindings.textures) uses.push_back({Object::kTexture, slot.name});
  for (const Bindings::Slot& slot : bindings.images) uses.push_back({Object::kTexture, slot.name});
  if (!call.has(Parameter::kGroupsX))
    uses.push_back({Object::kBuffer, bindings.buffer(GL_DISPATCH_INDIRECT_BUFFER)});
}

void list_copy_uses(const Bindings& bindings, const Call& call, std::vector<Object>& uses) {
  for (const auto& [name, target] : {std::pair(Parameter::kSource, Parameter::kSourceTarget),
                                     std::pair(Parameter::kDestination, Parameter::kDestinationTarget)}) {
    if (call.effect == Effect::kChangeBuffer) {
      uses.push_back(
          {Object::kBuffer, call.has(name) ? call.number(name) : bindings.buffer(call.number(target))});
    } else {
      uses.push_back({call.number(target) == GL_RENDERBUFFER ? Object::kRenderbuffer : Object::kTexture,
                      call.number(name)});
    }
  }
}

}  // namespace

void list_uses(Context& context, const Call& call, std::vector<Object>& uses) {
  const Bindings& bindings = context.bindings;
  const Object pack_buffer{Object::kBuffer, bindings.buffer(GL_PIXEL_PACK_BUFFER)};
  uses.clear();
  switch (call.effect) {
    case Effect::kDispatch: list_dispatch_uses(context, call, uses); break;
    case Effect::kDraw: uses = bindings.newly_bound; break;
    case Effect::kChangeBuffer:
    case Effect::kChangeTexture:
      list_copy_uses(bindings, call, uses);
      uses.push_back(call.effect == Effect::kChangeBuffer ? bindings.buffer_of(call)
                                                          : bindings.texture_of(call));
      break;
    case Effect::kWriteBuffer:
    case Effect::kReadBuffer:
    case Effect::kMap:
    case Effect::kUnmap: uses.push_back(bindings.buffer_of(call)); break;
    case Effect::kMakeMipmaps: uses.push_back(bindings.texture_of(call)); break;
    case Effect::kStoreLevel:
    case Effect::kWriteTexture:
      uses = {bindings.texture_of(call), {Object::kBuffer, bindings.buffer(GL_PIXEL_UNPACK_BUFFER)}};
      break;
    case Effect::kReadTexture: uses = {bindings.texture_of(call), pack_buffer}; break;
    case Effect::kReadPixels: uses.push_back(pack_buffer); break;
    default: break;
  }
  std::erase_if(uses, [](const Object& object) { return object.name == 0; });
}

void forget_program(Context& context, Name program) {
  const std::lock_guard lock(context.group->mutex);
  context.group->storage_masks.erase(program);
}

bool reads_back(const Bindings& bindings, const Call& call) {
  const Enum access = call.number(Parameter::kAccess);
  switch (call.effect) {
    case Effect::kReadBuffer: return true;
    case Effect::kReadTexture:
    case Effect::kReadPixels: return bindings.buffer(GL_PIXEL_PACK_BUFFER) == 0;
    case Effect::kMap:
      return call.has(Parameter::kSize) ? (access & GL_MAP_READ_BIT) != 0 : access != GL_WRITE_ONLY;
    case Effect::kReadQuery:
      return call.number(Parameter::kProperty) == GL_QUERY_RESULT && bindings.buffer(GL_QUERY_BUFFER) == 0;
    default: return false;
  }
}

}  // namespace backstall::opengl
