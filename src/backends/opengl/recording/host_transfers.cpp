#include "backends/opengl/recording/host_transfers.hpp"

#include "runtime/recorder/digests.hpp"
#include "runtime/recorder/transfer_record.hpp"

namespace backstall::opengl::recording {
namespace {

struct Target {
  trace::Id memory = 0;
  api::Extent extent{};  // Of the level that the call names.
};

Target target_of(const RecordedCall& recorded, Object object) {
  return recorded.with_group([&](GroupState& group) {
    const auto found = group.objects.find(object.key());
    if (found == group.objects.end() || found->second.parts.empty()) return Target{};
    Target target{found->second.parts.front().id, found->second.extent};
    for (std::uint64_t level = std::min<std::uint64_t>(recorded.call.size(Parameter::kLevel), 32); level > 0;
         --level)
      target.extent = api::next_level(found->second.target, target.extent);
    return target;
  });
}

std::optional<HostTransfer> note_buffer_transfer(const RecordedCall& recorded,
                                                 trace::Transfer::Direction direction,
                                                 runtime::TransferOrigin origin, Word address) {
  const Call& call = recorded.call;
  const Target target = target_of(recorded, recorded.context.bindings.buffer_of(call));
  const std::uint64_t size =
      direction == trace::Transfer::kUnmap ? 0 : call.size(Parameter::kSize, target.extent[0]);
  // The driver has refused a range that is too long.
  if (target.memory != 0 && call.size(Parameter::kOffset) + size > target.extent[0]) return std::nullopt;
  const HostRegion host{address, size, 1, 1, size, size};
  trace::Transfer record = runtime::transfer_record(origin.owner, direction, host);
  record.memory = target.memory;
  record.pinned = direction == trace::Transfer::kMap ? 1 : 0;
  record.device_origin[0] = call.size(Parameter::kOffset);
  recorded.log.write(record);
  runtime::digest_transfer(recorded.log, origin, direction, host, runtime::Access::kChecked);
  return HostTransfer{host, target.memory != 0 ? target.extent[0] - size : UINT64_MAX};
}

std::optional<HostTransfer> note_image_transfer(const RecordedCall& recorded,
                                                trace::Transfer::Direction direction,
                                                runtime::TransferOrigin origin) {
  const Call& call = recorded.call;
  const Bindings& bindings = recorded.context.bindings;
  Target target =
      call.effect == Effect::kReadPixels ? Target{} : target_of(recorded, bindings.texture_of(call));
  if (call.has(Parameter::kWidth))
    target.extent = {call.size(Parameter::kWidth), call.size(Parameter::kHeight, 1),
                     call.size(Parameter::kDepth, 1)};
  const std::uint64_t pixel_bytes =
      api::host_pixel_bytes(call.number(Parameter::kFormat), call.number(Parameter::kType));
  const api::PixelStore& store = direction == trace::Transfer::kToDevice ? bindings.unpack : bindings.pack;
  const HostRegion host =
      call.has(Parameter::kImageSize)
          ? HostRegion::flat(call.pointer(Parameter::kData), call.size(Parameter::kImageSize))
          : store.region(call.get(Parameter::kData), pixel_bytes, target.extent);
  if (host.bytes() == 0) return std::nullopt;
  trace::Transfer record = runtime::transfer_record(origin.owner, direction, host);
  record.memory = target.memory;
  record.element_size = static_cast<std::uint16_t>(std::max<std::uint64_t>(pixel_bytes, 1));
  recorded.log.write(record);
  runtime::digest_transfer(recorded.log, origin, direction, host, runtime::Access::kChecked);
  return HostTransfer{host};
}

}  // namespace

bool touches_host_memory(const Bindings& bindings, const Call& call) {
  const bool has_data = call.get(Parameter::kData) != 0;
  switch (call.effect) {
    case Effect::kMap:
    case Effect::kUnmap: return true;
    case Effect::kStoreBuffer:
    case Effect::kWriteBuffer:
    case Effect::kReadBuffer: return has_data;
    case Effect::kStoreLevel:
    case Effect::kWriteTexture: return has_data && bindings.buffer(GL_PIXEL_UNPACK_BUFFER) == 0;
    case Effect::kReadTexture:
    case Effect::kReadPixels: return has_data && bindings.buffer(GL_PIXEL_PACK_BUFFER) == 0;
    default: return false;
  }
}

std::optional<HostTransfer> note_host_transfer(const RecordedCall& recorded, runtime::TransferOrigin origin,
                                               Word result) {
  const Word data = recorded.call.get(Parameter::kData);
  switch (recorded.call.effect) {
    case Effect::kMap:
      if (result == 0) return std::nullopt;
      return note_buffer_transfer(recorded, trace::Transfer::kMap, origin, result);
    case Effect::kUnmap: return note_buffer_transfer(recorded, trace::Transfer::kUnmap, origin, 0);
    case Effect::kStoreBuffer:
    case Effect::kWriteBuffer:
      return note_buffer_transfer(recorded, trace::Transfer::kToDevice, origin, data);
    case Effect::kReadBuffer: return note_buffer_transfer(recorded, trace::Transfer::kToHost, origin, data);
    case Effect::kStoreLevel:
    case Effect::kWriteTexture: return note_image_transfer(recorded, trace::Transfer::kToDevice, origin);
    default: return note_image_transfer(recorded, trace::Transfer::kToHost, origin);
  }
}

}  // namespace backstall::opengl::recording
