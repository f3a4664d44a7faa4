#include "trace/format1/records.hpp"

#include <array>
#include <cstring>
#include <span>

// Every record has the same size in both formats, so a copy of the block is changed in place. The structures
// here are the records whose fields differ.
namespace backstall::trace::format1 {
namespace {

// These are the ids in functions.json.
constexpr ApiId kOpenCl = 1;
constexpr ApiId kOpenGl = 2;

struct OldCall {
  Header header;
  std::uint16_t function;
  std::int16_t status;
  Nanos start;
  Nanos duration;
  Nanos cpu;
  Nanos cpu_clock;
  std::uint32_t page_faults;
  std::uint32_t sleeps;
  Id stack;
  std::uint32_t overhead;
};

struct OldAllocation {
  enum Type : std::uint32_t {
    kBuffer,
    kImage,
    kPipe,
    kPointer,
    kHostPointer,
    kForeign,
    kTexture,
    kRenderbuffer
  };
  // The first two are CL_MEM_USE_HOST_PTR and CL_MEM_ALLOC_HOST_PTR. The last one was Backstall's own.
  static constexpr std::uint64_t kUseHostPointer = 1 << 3;
  static constexpr std::uint64_t kAllocateHostPointer = 1 << 4;
  static constexpr std::uint64_t kUsesUnknown = std::uint64_t{1} << 63;
  Header header;
  Id id;
  Id parent;
  Type type;
  std::uint64_t flags;
  std::uint64_t bytes;
  std::array<std::uint64_t, 3> extent;
};

struct OldDevice {
  Header header;
  Id id;
  std::uint32_t is_gpu;
  std::uint32_t compute_units;
  std::uint64_t memory_bytes;
};

struct OldQueue {
  Header header;
  Id id;
  Id device;
  std::uint16_t out_of_order;
  std::uint16_t is_gl_context;
};

// Format 1 counted from 0, and wrote the length of its list for "none".
FunctionId upgraded_function(std::uint16_t number) {
  constexpr std::uint16_t kNone = 516;
  return number < kNone ? static_cast<FunctionId>(number + 1) : kNoFunction;
}

Call upgraded(const OldCall& old) {
  return {.header = old.header,
          .function = upgraded_function(old.function),
          .sleeps = static_cast<std::uint16_t>(std::min<std::uint32_t>(old.sleeps, UINT16_MAX)),
          .start = old.start,
          .duration = old.duration,
          .cpu = old.cpu,
          .cpu_clock = old.cpu_clock,
          .page_faults = old.page_faults,
          .status = old.status,
          .stack = old.stack,
          .overhead = old.overhead};
}

Allocation upgraded(const OldAllocation& old) {
  Allocation record{.header = old.header,
                    .id = old.id,
                    .parent = old.parent,
                    .variant = old.flags,
                    .bytes = old.bytes,
                    .extent = old.extent};
  if ((old.flags & OldAllocation::kAllocateHostPointer) != 0) record.kind = MemoryKind::kHostVisible;
  if ((old.flags & OldAllocation::kUseHostPointer) != 0) record.kind = MemoryKind::kHostBacked;
  if ((old.flags & OldAllocation::kUsesUnknown) != 0 || old.type == OldAllocation::kPipe ||
      old.type == OldAllocation::kPointer) {
    record.flags = Allocation::kUsesUnknown;
  }
  switch (old.type) {
    case OldAllocation::kImage: record.type = Allocation::kImage; break;
    case OldAllocation::kPipe: record.type = Allocation::kPipe; break;
    case OldAllocation::kTexture: record.type = Allocation::kTexture; break;
    case OldAllocation::kRenderbuffer: record.type = Allocation::kRenderbuffer; break;
    case OldAllocation::kForeign: record.kind = MemoryKind::kImported; break;
    case OldAllocation::kPointer:
    case OldAllocation::kHostPointer:
      record.type = Allocation::kPointer;
      record.kind = old.type == OldAllocation::kPointer ? MemoryKind::kManaged : MemoryKind::kPinnedHost;
      break;
    default: break;
  }
  return record;
}

Device upgraded(const OldDevice& old, Tail tail) {
  tail.next_text();
  const std::string platform = tail.next_text();
  tail.next_text();
  // Only OpenCL's devices had compute units and a calibration key.
  const bool is_renderer = old.compute_units == 0 && tail.next_text().empty();
  Device record{.header = old.header,
                .id = old.id,
                .api = is_renderer ? kOpenGl : kOpenCl,
                .clock = is_renderer ? Device::kRunClock : Device::kDeviceClock,
                .compute_units = old.compute_units,
                .memory_bytes = old.memory_bytes};
  if (old.is_gpu != 0) record.traits |= Device::kGpu;
  if (old.is_gpu == 0 && is_renderer) record.traits |= Device::kSoftwareRenderer;
  if (platform == "rusticl") record.traits |= Device::kSerialisesWhenTimed;
  return record;
}

// Replaces the fixed part of the record at `place` with what `upgrade` makes of it.
template <class Old, class Upgrade>
void replace(std::span<std::byte> place, Upgrade upgrade) {
  const auto record = upgrade(read_as<Old>(place));
  static_assert(sizeof record == sizeof(Old));
  std::memcpy(place.data(), &record, std::min(sizeof record, place.size()));
}

template <class Record>
void renumber(std::span<std::byte> place, FunctionId Record::*function) {
  replace<Record>(place, [&](Record record) {
    record.*function = upgraded_function(record.*function);
    return record;
  });
}

// A quick call's status is in the place of its `failed` flag, and a timing's 64-bit status begins with the
// 32-bit one. So neither needs to change.
void upgrade_record(const RecordView& view, std::span<std::byte> place) {
  switch (view.header.kind) {
    case Kind::kQuickCall: return renumber(place, &QuickCall::function);
    case Kind::kUntimedCalls: return renumber(place, &UntimedCalls::function);
    case Kind::kThreadSample: return renumber(place, &ThreadSample::started_in);
    case Kind::kCall: return replace<OldCall>(place, [](const OldCall& old) { return upgraded(old); });
    case Kind::kAllocation:
      return replace<OldAllocation>(place, [](const OldAllocation& old) { return upgraded(old); });
    case Kind::kDevice:
      return replace<OldDevice>(place,
                                [&](const OldDevice& old) { return upgraded(old, view.tail<OldDevice>()); });
    case Kind::kQueue:
      return replace<OldQueue>(place, [](const OldQueue& old) {
        return Queue{old.header, old.id, old.device, old.out_of_order != 0 ? Queue::kOutOfOrder : 0U};
      });
    default: return;
  }
}

}  // namespace

Block upgrade_block(const Block& block, std::vector<std::byte>& storage) {
  storage.clear();
  block.for_each_record([&](const RecordView& view) {
    storage.insert(storage.end(), view.bytes.begin(), view.bytes.end());
    upgrade_record(view, std::span(storage).last(view.bytes.size()));
  });
  Block upgraded_block{block.header, storage};
  upgraded_block.header.stop_cause = stop_cause_of(static_cast<std::uint32_t>(block.header.stop_cause));
  return upgraded_block;
}

StopCause stop_cause_of(std::uint32_t linux_errno) {
  switch (linux_errno) {
    case 0: return StopCause::kNone;
    case 2: return StopCause::kFileRemoved;       // ENOENT
    case 5: return StopCause::kInputOutputError;  // EIO
    case 12: return StopCause::kOutOfMemory;      // ENOMEM
    case 13: return StopCause::kNoPermission;     // EACCES
    case 27: return StopCause::kFileTooLarge;     // EFBIG
    case 28: return StopCause::kDiskFull;         // ENOSPC
    case 30: return StopCause::kReadOnlyDisk;     // EROFS
    case 62: return StopCause::kTimeIsUp;         // ETIME
    case 75: return StopCause::kSizeLimit;        // EOVERFLOW
    case 122: return StopCause::kQuotaExceeded;   // EDQUOT
    case 131: return StopCause::kInternalError;   // ENOTRECOVERABLE
    default: return StopCause::kOther;
  }
}

}  // namespace backstall::trace::format1
