#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "backends/opencl/api/transfer.hpp"
#include "runtime/host_ranges.hpp"
#include "runtime/recorder/sampling.hpp"
#include "runtime/recorder/thread_log.hpp"

namespace backstall::opencl::recording {

// The table below the recorder.
inline api::Table driver;

struct Object {
  trace::Id id = 0;
  std::uint32_t references = 1;                // The program's own.
  runtime::CommandHistory* history = nullptr;  // Of a kernel.
  api::MemoryShape shape;                      // Of a memory object.
  bool is_memory = false;
};

// The program's live objects, by handle. Lock `mutex` around any use.
struct Objects {
  [[nodiscard]] const Object* find(const void* handle) const {
    const auto found = live.find(handle);
    return found != live.end() ? &found->second : nullptr;
  }
  [[nodiscard]] trace::Id id_of(const void* handle) const {
    const Object* object = find(handle);
    return object != nullptr ? object->id : 0;
  }

  std::mutex mutex;
  std::unordered_map<const void*, Object> live;
  std::unordered_map<cl_device_id, trace::Id> devices;
  std::unordered_map<std::string, runtime::CommandHistory> kernel_histories;
  runtime::HostRanges mapped_memory;
  runtime::HostRanges shared_memory;  // SVM and USM, which kernels may write at any time.
  runtime::SampleBudget timing_budget;
  runtime::SampleBudget stack_budget;
};

void note_queue(runtime::ThreadLog& log, cl_command_queue queue);
void note_kernel(runtime::ThreadLog& log, cl_kernel kernel);
void note_sync(runtime::ThreadLog& log, const void* handle, trace::Sync::Type type);
// `host` is what it was filled from, if anything.
void note_memory(runtime::ThreadLog& log, cl_mem memory, bool foreign, const HostRegion& host);
void note_pointer(runtime::ThreadLog& log, const void* pointer, std::size_t size,
                  trace::Allocation::Type type);

void note_retain(const void* handle);
// Call it before the driver frees the handle for reuse. Returns the id if that was the last reference.
trace::Id note_release(const void* handle);

}  // namespace backstall::opencl::recording
