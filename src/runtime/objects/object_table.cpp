#include "runtime/objects/object_table.hpp"

namespace backstall::runtime {
namespace {

// Writers hold the table's lock, so this needs no locked instruction.
void set_bit(std::atomic<std::uint32_t>& bits, std::uint32_t bit) {
  const std::uint32_t old = bits.load(std::memory_order_relaxed);
  if ((old & bit) == 0) bits.store(old | bit, std::memory_order_relaxed);
}

}  // namespace

std::unique_ptr<ObjectEntry::Node> ObjectEntry::unlink(const void* type) {
  for (std::unique_ptr<Node>* place = &states_; *place; place = &(*place)->next) {
    if ((*place)->type != type) continue;
    std::unique_ptr<Node> node = std::move(*place);
    *place = std::move(node->next);
    return node;
  }
  return nullptr;
}

ObjectEntry& ObjectTable::Locked::enter(const void* handle, ObjectKind kind) const {
  ObjectEntry& object = data_.entries[handle];
  object.kind_ = kind;
  // The count may be an earlier object's, if that was released unseen. Backstall's own references cannot be.
  object.extra_references_ = 0;
  data_.replace_spare_reference(kind, handle, nullptr);
  set_bit(data_.kinds_entered, bit_of(kind));
  return object;
}

ObjectEntry* ObjectTable::Locked::counted(const void* handle, ObjectKind kind) const {
  const auto found = data_.entries.find(handle);
  return found != data_.entries.end() && found->second.kind_ == kind ? &found->second : nullptr;
}

auto ObjectTable::Locked::link(const void* handle, ObjectKind kind, NodePointer node) const -> NodePointer {
  ObjectEntry& object = enter(handle, kind);
  set_bit(data_.kinds_with_state, bit_of(kind));
  NodePointer stale = object.unlink(node->type);
  node->next = std::move(object.states_);
  object.states_ = std::move(node);
  return stale;
}

auto ObjectTable::Locked::unlink(const void* handle, const void* type) const -> NodePointer {
  const auto found = data_.entries.find(handle);
  if (found == data_.entries.end()) return nullptr;
  NodePointer node = found->second.unlink(type);
  if (found->second.empty()) data_.entries.erase(found);
  return node;
}

void ObjectTable::Locked::retain(const void* handle, ObjectKind kind) const {
  // A reference that the program keeps for long must not occupy the spare place.
  for (const void* retained : {data_.spare_reference(kind).exchange(nullptr), handle}) {
    if (ObjectEntry* object = counted(retained, kind)) ++object->extra_references_;
  }
}

ReleaseResult ObjectTable::Locked::release(const void* handle, ObjectKind kind) const {
  const auto found = data_.entries.find(handle);
  if (found == data_.entries.end() || found->second.kind_ != kind) return {};
  if (data_.replace_spare_reference(kind, handle, nullptr)) return {.is_last = false};
  ObjectEntry& object = found->second;
  if (object.extra_references_ > 0) {
    --object.extra_references_;
    return {.is_last = false};
  }
  const ReleaseResult result{object.own_references_ == 0, std::exchange(object.id_, 0)};
  // One of Backstall's references now takes the place of the program's last.
  if (!result.is_last) --object.own_references_;
  for (NodePointer* place = &object.states_; *place;) {
    if ((*place)->lifetime == StateLifetime::kUntilProgramsLastRelease) {
      *place = std::move((*place)->next);
    } else {
      place = &(*place)->next;
    }
  }
  if (object.empty()) data_.entries.erase(found);
  return result;
}

bool ObjectTable::Locked::release_unless_last(const void* handle, ObjectKind kind) const {
  ObjectEntry* object = counted(handle, kind);
  if (object == nullptr || object->extra_references_ == 0) return false;
  --object->extra_references_;
  return true;
}

void ObjectTable::Locked::retain_own(const void* handle, ObjectKind kind) const {
  ObjectEntry* object = counted(handle, kind);
  if (object != nullptr) ++object->own_references_;
}

ReleaseResult ObjectTable::Locked::release_own(const void* handle, ObjectKind kind) const {
  ObjectEntry* object = counted(handle, kind);
  if (object == nullptr || object->own_references_ == 0) return {};
  --object->own_references_;
  return {.is_last = false};
}

}  // namespace backstall::runtime
