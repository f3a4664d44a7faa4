#include "backends/opengl/state/bindings.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "backends/opengl/api/opengl.hpp"

namespace backstall::opengl {
namespace {

// These are above every driver's limits, so only calls that failed can exceed them.
constexpr std::size_t kMaxSlots = 1024;
constexpr std::size_t kMaxGroups = 256;
// This bounds the list in a program that binds objects and never draws.
constexpr std::size_t kMaxNewlyBound = 64;

Name bound_at(const std::vector<Bindings::Slot>& slots, Enum target, std::uint32_t index) {
  const auto found = std::ranges::find_if(
      slots, [&](const Bindings::Slot& slot) { return slot.target == target && slot.index == index; });
  return found != slots.end() ? found->name : 0;
}

void unbind(std::vector<Bindings::Slot>& slots, std::span<const Name> names) {
  std::erase_if(
      slots, [&](const Bindings::Slot& slot) { return std::ranges::find(names, slot.name) != names.end(); });
}

}  // namespace

std::string text_of(const Call& call) {
  // Every driver must accept a text of this length.
  constexpr std::size_t kMaxLength = 255;
  const auto* text = call.pointer<const char>(Parameter::kText);
  const auto length = static_cast<std::int64_t>(call.get(Parameter::kSize));
  if (text == nullptr) return {};
  return {text, strnlen(text, length < 0 ? kMaxLength : std::min<std::size_t>(length, kMaxLength))};
}

Name Bindings::buffer(Enum target) const {
  if (target != GL_ELEMENT_ARRAY_BUFFER) return bound_at(buffers_, target, 0);
  const auto found = element_buffers_.find(vertex_array_);
  return found != element_buffers_.end() ? found->second : 0;
}

Object Bindings::buffer_of(const Call& call) const {
  return {Object::kBuffer, call.has(Parameter::kBuffer) ? call.number(Parameter::kBuffer)
                                                        : buffer(call.number(Parameter::kTarget))};
}

Object Bindings::texture_of(const Call& call) const {
  if (call.has(Parameter::kTexture)) return {Object::kTexture, call.number(Parameter::kTexture)};
  Enum target = call.number(Parameter::kTarget);
  if (target >= GL_TEXTURE_CUBE_MAP_POSITIVE_X && target <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z)
    target = GL_TEXTURE_CUBE_MAP;
  return {Object::kTexture, bound_at(textures, target, unit_)};
}

Object Bindings::renderbuffer_of(const Call& call) const {
  return {Object::kRenderbuffer, static_cast<Name>(call.get(Parameter::kRenderbuffer, renderbuffer_))};
}

void Bindings::bind(std::vector<Slot>& slots, Object::Kind kind, const Slot& slot) {
  const auto found = std::ranges::find_if(
      slots, [&](const Slot& each) { return each.target == slot.target && each.index == slot.index; });
  if (slot.name == 0) {
    if (found != slots.end()) slots.erase(found);
    return;
  }
  if (found != slots.end()) {
    found->name = slot.name;
  } else if (slots.size() < kMaxSlots) {
    slots.push_back(slot);
  }
  const Object object{kind, slot.name};
  if (newly_bound.size() == kMaxNewlyBound) newly_bound.clear();
  if (std::ranges::find(newly_bound, object) == newly_bound.end()) newly_bound.push_back(object);
}

void Bindings::bind_buffer(Enum target, Name name) {
  if (target == GL_ELEMENT_ARRAY_BUFFER) element_buffers_[vertex_array_] = name;
  bind(buffers_, Object::kBuffer, {target, 0, name});
}

// For the functions that bind one object to a unit, or a list to several.
void Bindings::bind_each(std::vector<Slot>& slots, Object::Kind kind, Enum target, const Call& call) {
  const std::uint64_t count = call.size(Parameter::kCount, 1);
  const std::uint64_t first = call.number(Parameter::kIndex);
  // The driver refuses such a call without reading its list, so the list may be invalid.
  if (first + count > kMaxSlots / 4) return;
  const std::span<const Name> names = call.names();
  for (std::uint32_t i = 0; i < count; ++i) {
    const Slot slot{target, static_cast<std::uint32_t>(first + i),
                    names.empty() ? call.number(Parameter::kTexture) : names[i]};
    // The call does not say which of the unit's targets the texture takes, so it replaces all of them.
    if (&slots == &textures) std::erase_if(slots, [&](const Slot& each) { return each.index == slot.index; });
    bind(slots, kind, slot);
  }
}

void Bindings::set_pixel_store(Enum property, std::uint64_t value) {
  const bool is_alignment = value == 1 || value == 2 || value == 4 || value == 8;
  switch (property) {
    case GL_PACK_ALIGNMENT: pack.alignment = is_alignment ? value : pack.alignment; break;
    case GL_PACK_ROW_LENGTH: pack.row_length = value; break;
    case GL_PACK_IMAGE_HEIGHT: pack.image_height = value; break;
    case GL_PACK_SKIP_PIXELS: pack.skip[0] = value; break;
    case GL_PACK_SKIP_ROWS: pack.skip[1] = value; break;
    case GL_PACK_SKIP_IMAGES: pack.skip[2] = value; break;
    case GL_UNPACK_ALIGNMENT: unpack.alignment = is_alignment ? value : unpack.alignment; break;
    case GL_UNPACK_ROW_LENGTH: unpack.row_length = value; break;
    case GL_UNPACK_IMAGE_HEIGHT: unpack.image_height = value; break;
    case GL_UNPACK_SKIP_PIXELS: unpack.skip[0] = value; break;
    case GL_UNPACK_SKIP_ROWS: unpack.skip[1] = value; break;
    case GL_UNPACK_SKIP_IMAGES: unpack.skip[2] = value; break;
    default: break;
  }
}

void Bindings::update(const Call& call) {
  const Enum target = call.number(Parameter::kTarget);
  switch (call.effect) {
    case Effect::kBindIndexedBuffer:
      bind(indexed_buffers, Object::kBuffer,
           {target, call.number(Parameter::kIndex), call.number(Parameter::kBuffer)});
      [[fallthrough]];
    case Effect::kBindBuffer: bind_buffer(target, call.number(Parameter::kBuffer)); break;
    case Effect::kBindIndexedBuffers: bind_each(indexed_buffers, Object::kBuffer, target, call); break;
    case Effect::kBindVertexArray: vertex_array_ = call.number(Parameter::kObject); break;
    case Effect::kSetElementBuffer:
      element_buffers_[call.number(Parameter::kObject)] = call.number(Parameter::kBuffer);
      break;
    case Effect::kChooseUnit: unit_ = call.number(Parameter::kTexture) - GL_TEXTURE0; break;
    case Effect::kBindTexture:
      bind(textures, Object::kTexture, {target, unit_, call.number(Parameter::kTexture)});
      break;
    case Effect::kBindUnits: bind_each(textures, Object::kTexture, 0, call); break;
    case Effect::kBindImages: bind_each(images, Object::kTexture, 0, call); break;
    case Effect::kBindRenderbuffer: renderbuffer_ = call.number(Parameter::kRenderbuffer); break;
    case Effect::kDeleteBuffers:
      unbind(buffers_, call.names());
      unbind(indexed_buffers, call.names());
      break;
    case Effect::kDeleteTextures:
      unbind(textures, call.names());
      unbind(images, call.names());
      break;
    case Effect::kSetPixelStore:
      set_pixel_store(call.number(Parameter::kProperty), call.size(Parameter::kValue));
      break;
    case Effect::kUseProgram: program = call.number(Parameter::kObject); break;
    case Effect::kUsePipeline: pipeline = call.number(Parameter::kObject); break;
    case Effect::kPushGroup:
      if (debug_groups.size() < kMaxGroups) debug_groups.push_back(text_of(call));
      break;
    case Effect::kPopGroup:
      if (!debug_groups.empty()) debug_groups.pop_back();
      break;
    case Effect::kBeginList:
    case Effect::kEndList: in_list = call.effect == Effect::kBeginList; break;
    case Effect::kBeginPrimitive:
    case Effect::kEndPrimitive: in_primitive = call.effect == Effect::kBeginPrimitive; break;
    case Effect::kDraw: newly_bound.clear(); break;
    default: break;
  }
}

}  // namespace backstall::opengl
