#include "backends/opengl/recording/storage.hpp"

#include <algorithm>
#include <bit>
#include <optional>

namespace backstall::opengl::recording {
namespace {

using api::Extent;
using trace::Allocation;

constexpr std::uint64_t kEverything = UINT64_MAX;
constexpr std::uint64_t kLargePart = 1 << 20;
// These are above every driver's limits, so a call that exceeds one has failed.
constexpr std::uint64_t kMaxSide = 1 << 17;
constexpr std::uint64_t kMaxBufferBytes = std::uint64_t{1} << 40;
constexpr std::uint64_t kMaxLevels = 18;

std::uint64_t bytes_of_levels(Enum target, Enum format, Extent extent, std::uint64_t levels) {
  std::uint64_t bytes = 0;
  for (std::uint64_t level = 0; level < std::min(levels, kMaxLevels); ++level) {
    bytes += api::image_bytes(format, extent);
    extent = api::next_level(target, extent);
  }
  return target == GL_TEXTURE_CUBE_MAP ? 6 * bytes : bytes;
}

class StorageChange {
 public:
  StorageChange(const RecordedCall& recorded, GroupState& group)
      : recorded_(recorded), call_(recorded.call), group_(group) {}

  bool apply() {
    const Bindings& bindings = recorded_.context.bindings;
    switch (call_.effect) {
      case Effect::kStoreBuffer: change(bindings.buffer_of(call_), &StorageChange::store_buffer); break;
      case Effect::kCommitPages: change(bindings.buffer_of(call_), &StorageChange::commit_pages); break;
      case Effect::kStoreLevel: change(bindings.texture_of(call_), &StorageChange::store_level); break;
      case Effect::kStoreTexture:
        change(bindings.texture_of(call_), &StorageChange::store_whole_image);
        break;
      case Effect::kMakeMipmaps: change(bindings.texture_of(call_), &StorageChange::make_mipmaps); break;
      case Effect::kStoreRenderbuffer:
        change(bindings.renderbuffer_of(call_), &StorageChange::store_whole_image);
        break;
      case Effect::kDeleteBuffers: delete_objects(Object::kBuffer); break;
      case Effect::kDeleteTextures: delete_objects(Object::kTexture); break;
      case Effect::kDeleteRenderbuffers: delete_objects(Object::kRenderbuffer); break;
      case Effect::kLabel: label(); break;
      case Effect::kCreateTextures:
        for (const Name name : call_.names())
          group_.objects[Object{Object::kTexture, name}.key()].target = call_.number(Parameter::kTarget);
        break;
      default: break;
    }
    return changed_bytes_ >= kLargePart;
  }

 private:
  void change(Object object, void (StorageChange::*how)(Storage&)) {
    if (object.name == 0) return;
    constexpr std::array kTypes{Allocation::kBuffer, Allocation::kTexture, Allocation::kRenderbuffer};
    type_ = kTypes.at(object.kind);
    (this->*how)(group_.objects[object.key()]);
  }

  void add(Storage& storage, StoragePart part, const Extent& extent, std::uint16_t flags = 0) {
    if (part.bytes == 0) return;
    part.id = recorded_.log.process.new_id();
    recorded_.log.write(Allocation{.id = part.id,
                                   .type = type_,
                                   .flags = flags,
                                   .variant = flags,
                                   .bytes = part.bytes,
                                   .extent = extent});
    if (!storage.label.empty()) recorded_.log.write_texts(trace::Label{{}, part.id}, {storage.label});
    storage.parts.push_back(part);
    changed_bytes_ += part.bytes;
  }

  // Releases the parts that overlap the range, and returns them.
  std::vector<StoragePart> drop(Storage& storage, std::uint64_t begin, std::uint64_t end) {
    std::vector<StoragePart> dropped;
    std::erase_if(storage.parts, [&](const StoragePart& part) {
      if (part.end <= begin || part.begin >= end) return false;
      recorded_.log.write(trace::Released{{}, part.id});
      changed_bytes_ += part.bytes;
      dropped.push_back(part);
      return true;
    });
    return dropped;
  }

  void store_buffer(Storage& storage) {
    const std::uint64_t size = call_.size(Parameter::kSize);
    if (storage.immutable || size > kMaxBufferBytes) return;
    drop(storage, 0, kEverything);
    storage.extent = {size, 1, 1};
    storage.last_use = 0;
    storage.immutable = call_.has(Parameter::kFlags) && size > 0;
    const Enum flags = call_.number(Parameter::kFlags);
    if ((flags & GL_SPARSE_STORAGE_BIT_ARB) != 0) return;
    add(storage, {0, 0, kEverything, size}, storage.extent,
        (flags & GL_MAP_PERSISTENT_BIT) != 0 ? Allocation::kUsesUnknown : 0);
  }

  void commit_pages(Storage& storage) {
    const std::uint64_t begin = call_.size(Parameter::kOffset);
    const std::uint64_t end = begin + call_.size(Parameter::kSize);
    if (end > storage.extent[0]) return;
    const auto add_range = [&](std::uint64_t from, std::uint64_t to) {
      if (from < to) add(storage, {0, from, to, to - from}, {to - from, 1, 1});
    };
    if (call_.number(Parameter::kCommit) == 0) {
      for (const StoragePart& part : drop(storage, begin, end)) {
        add_range(part.begin, begin);
        add_range(end, part.end);
      }
      return;
    }
    std::vector<StoragePart> committed = storage.parts;
    std::ranges::sort(committed, {}, &StoragePart::begin);
    std::uint64_t next = begin;
    for (const StoragePart& part : committed) {
      add_range(next, std::min(part.begin, end));
      next = std::max(next, part.end);
    }
    add_range(next, end);
  }

  [[nodiscard]] std::optional<Extent> extent() const {
    const Extent extent{call_.size(Parameter::kWidth), call_.size(Parameter::kHeight, 1),
                        call_.size(Parameter::kDepth, 1)};
    return std::ranges::max(extent) <= kMaxSide ? std::optional(extent) : std::nullopt;
  }
  [[nodiscard]] std::uint64_t samples() const {
    return std::clamp<std::uint64_t>(call_.size(Parameter::kSamples), 1, 32);
  }

  void store_level(Storage& storage) {
    const std::optional<Extent> size = extent();
    const std::uint64_t level = call_.size(Parameter::kLevel);
    if (storage.immutable || !size || level >= kMaxLevels) return;
    const Enum target = call_.number(Parameter::kTarget);
    const Enum format = call_.number(Parameter::kInternalFormat);
    const bool is_face = target >= GL_TEXTURE_CUBE_MAP_POSITIVE_X && target <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z;
    if (level == 0)
      storage = {storage.parts, storage.label, storage.last_use, is_face ? GL_TEXTURE_CUBE_MAP : target,
                 format,        *size};
    const std::uint64_t index = level * 6 + (is_face ? target - GL_TEXTURE_CUBE_MAP_POSITIVE_X : 0);
    replace(
        storage,
        {0, index, index + 1, call_.size(Parameter::kImageSize, api::image_bytes(format, *size) * samples())},
        *size);
  }

  // A driver keeps the storage of a level that is given again in the same size.
  void replace(Storage& storage, const StoragePart& part, const Extent& size) {
    if (std::ranges::any_of(storage.parts, [&](const StoragePart& old) {
          return old.begin == part.begin && old.end == part.end && old.bytes == part.bytes;
        })) {
      return;
    }
    drop(storage, part.begin, part.end);
    add(storage, part, size);
  }

  void store_whole_image(Storage& storage) {
    const std::optional<Extent> size = extent();
    if (storage.immutable || !size) return;
    storage.target = static_cast<Enum>(call_.get(Parameter::kTarget, storage.target));
    storage.format = call_.number(Parameter::kInternalFormat);
    storage.extent = *size;
    storage.immutable = call_.effect == Effect::kStoreTexture;
    const std::uint64_t bytes =
        bytes_of_levels(storage.target, storage.format, *size, call_.size(Parameter::kLevels, 1));
    replace(storage, {0, 0, kEverything, bytes * samples()}, *size);
  }

  void make_mipmaps(Storage& storage) {
    if (storage.immutable || storage.parts.empty()) return;
    const Extent second = api::next_level(storage.target, storage.extent);
    const std::uint64_t longest =
        std::max({storage.extent[0], storage.target == GL_TEXTURE_1D_ARRAY ? 1 : storage.extent[1],
                  storage.target == GL_TEXTURE_3D ? storage.extent[2] : 1});
    replace(storage,
            {0, 6, kEverything,
             bytes_of_levels(storage.target, storage.format, second, std::bit_width(longest / 2))},
            second);
  }

  void delete_objects(Object::Kind kind) {
    for (const Name name : call_.names()) {
      if (auto entry = group_.objects.extract(Object{kind, name}.key())) drop(entry.mapped(), 0, kEverything);
    }
  }

  void label() {
    const Enum identifier = call_.number(Parameter::kIdentifier);
    if (identifier != GL_BUFFER && identifier != GL_TEXTURE && identifier != GL_RENDERBUFFER) return;
    const Object::Kind image_kind = identifier == GL_TEXTURE ? Object::kTexture : Object::kRenderbuffer;
    const Object object{identifier == GL_BUFFER ? Object::kBuffer : image_kind,
                        call_.number(Parameter::kObject)};
    Storage& storage = group_.objects[object.key()];
    storage.label = text_of(call_);
    for (const StoragePart& part : storage.parts)
      recorded_.log.write_texts(trace::Label{{}, part.id}, {storage.label});
  }

  const RecordedCall& recorded_;
  const Call& call_;
  GroupState& group_;
  Allocation::Type type_ = Allocation::kBuffer;
  std::uint64_t changed_bytes_ = 0;
};

}  // namespace

bool note_storage(const RecordedCall& recorded) {
  return recorded.with_group([&](GroupState& group) { return StorageChange(recorded, group).apply(); });
}

void note_group_end(ShareGroup& group) {
  runtime::ThreadLog* log = runtime::ThreadLog::current();
  if (log == nullptr || log->depth == 0) return;
  // The call has not finished, so `depth` is still one above that of the call's own record.
  const auto release = [log](trace::Id id) { log->writer.append(trace::Released{{}, id}, log->depth - 1); };
  const GroupState& state = group.recording.as<GroupState>();
  for (const auto& [key, storage] : state.objects) {
    for (const StoragePart& part : storage.parts) release(part.id);
  }
  for (const auto& [name, program] : state.programs) release(program.id);
}

}  // namespace backstall::opengl::recording
