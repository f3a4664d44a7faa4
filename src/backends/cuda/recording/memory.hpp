// Records memory of every kind as it is allocated and freed. A kernel may follow any pointer, so all uses
// count as unknown.

#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "backends/cuda/recording/address_map.hpp"
#include "backends/cuda/recording/recorder.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::cuda::recording {

struct NewMemory {
  // Memory of one origin cannot stand in for that of another.
  enum Origin : std::uint8_t {
    kPlain,
    kPitched,
    kManaged,
    kPinned,
    kRegistered,
    kPooled,
    kVirtual,
    kArray,
    kOtherProcess,
    kOtherProcessVirtual,
    kGraphics,
  };
  Origin origin = kPlain;
  std::uint64_t key = 0;  // Its address or its handle.
  std::uint64_t bytes = 0;
  unsigned flags = 0;                     // The call's own.
  std::array<std::uint64_t, 3> extent{};  // Of an array, in elements.
  std::optional<CUmemLocation> location;  // Of virtual memory.
};

// Without the key. The descriptor may be null.
NewMemory array_memory(const CUDA_ARRAY3D_DESCRIPTOR* descriptor, unsigned levels = 1);
NewMemory array_memory(const CUDA_ARRAY_DESCRIPTOR* descriptor);
// 1 if the driver does not tell.
std::size_t element_size_of(const Recorder& recorder, CUarray array);

// What the driver knows of an address. Nothing for pageable memory, and for an invalid address.
std::optional<MemoryBlock> ask_about_address(const Recorder& recorder, CUdeviceptr address);

AddressMap& address_map();

// Call it before an allocation. The device's first one gets a reading of its free memory to compare with.
void prepare_allocation(const Recorder& recorder, const runtime::ThreadLog& log);
// Follows a call that the driver accepted.
void note_allocation(Recorder& recorder, runtime::ThreadLog& log, NewMemory memory);

// Follows a free, for which `references` were taken from the map. `log` is null while the recording is
// paused.
void finish_free(runtime::ThreadLog* log, const MemoryReferences& references, CUresult status);
// For a context that has ended. Returns the ids that its memory had.
std::vector<trace::Id> free_memory_of(CUcontext context);

}  // namespace backstall::cuda::recording
