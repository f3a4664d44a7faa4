// Tracks which objects a context has bound, from the program's calls alone. Asking the driver would stall one
// that works on a thread of its own.

#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "backends/opengl/api/texels.hpp"

namespace backstall::opengl {

using api::Call;
using api::Effect;
using api::Enum;
using api::Name;
using api::Parameter;
using api::Word;

// An object that has storage, within its share group.
struct Object {
  enum Kind : std::uint32_t { kBuffer, kTexture, kRenderbuffer };
  Kind kind = kBuffer;
  Name name = 0;

  [[nodiscard]] std::uint64_t key() const { return std::uint64_t{kind} << 32 | name; }
  bool operator==(const Object&) const = default;
};

// A slot is listed only while an object other than 0 is bound to it.
class Bindings {
 public:
  struct Slot {
    Enum target;  // 0 for an image unit, and for a texture that was bound without a target.
    std::uint32_t index;
    Name name;
  };

  // Call it after the driver has had the call.
  void update(const Call& call);

  [[nodiscard]] Name buffer(Enum target) const;
  // The object that the call names, directly or by its target.
  [[nodiscard]] Object buffer_of(const Call& call) const;
  [[nodiscard]] Object texture_of(const Call& call) const;
  [[nodiscard]] Object renderbuffer_of(const Call& call) const;
  // Between glBegin and glEnd, or glNewList and glEndList, a call of Backstall's own would fail or become
  // part of the display list.
  [[nodiscard]] bool executes_calls() const { return !in_list && !in_primitive; }

  std::vector<Slot> indexed_buffers;
  std::vector<Slot> textures;
  std::vector<Slot> images;
  std::vector<Object> newly_bound;  // Since the last draw.
  Name program = 0;
  Name pipeline = 0;
  std::vector<std::string> debug_groups;
  api::PixelStore pack;
  api::PixelStore unpack;
  bool in_list = false;
  bool in_primitive = false;

 private:
  void bind(std::vector<Slot>& slots, Object::Kind kind, const Slot& slot);
  void bind_buffer(Enum target, Name name);
  void bind_each(std::vector<Slot>& slots, Object::Kind kind, Enum target, const Call& call);
  void set_pixel_store(Enum property, std::uint64_t value);

  std::vector<Slot> buffers_;
  std::unordered_map<Name, Name> element_buffers_;  // By vertex array.
  Name vertex_array_ = 0;
  Name renderbuffer_ = 0;
  std::uint32_t unit_ = 0;
};

// The text of a label or a debug group, cut to 255 characters.
std::string text_of(const Call& call);

}  // namespace backstall::opengl
