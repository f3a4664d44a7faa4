// Devices, contexts, and the table of handles.

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>

#include "objects.hpp"

namespace test_cuda {
namespace {

auto& all_objects = *new std::map<const void*, std::shared_ptr<Object>>;
auto& primary_contexts = *new std::map<CUdevice, Context>;
auto& created_contexts = *new std::deque<Context>;

// It has no destructor, so that exit handlers can use it.
thread_local struct {
  std::array<Context*, 64> entries;
  std::size_t size;
} context_stack;

Context* top_of_stack() {
  return context_stack.size > 0 ? context_stack.entries.at(context_stack.size - 1) : nullptr;
}

void push(Context& context) { context_stack.entries.at(context_stack.size++) = &context; }

Context& primary_of(CUdevice device) {
  check_device(device);
  return primary_contexts.try_emplace(device, Context{.device = device, .is_primary = true}).first->second;
}

void activate(Context& context) {
  if (std::exchange(context.is_active, true)) return;
  context.id = new_id();
}

Context& active(Context* context) {
  require(context != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  require(context->is_active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return *context;
}

void end_context(Context& context) {
  if (!context.is_active) return;
  try {
    wait_for(last_commands(context), context, false);
  } catch (const Failure&) {
    context.sticky_error = CUDA_SUCCESS;
  }
  end_captures_of(context);
  std::erase_if(all_objects, [&](const auto& entry) { return entry.second->context == &context; });
  free_memory_of(context);
  context.is_active = false;
}

}  // namespace

unsigned long long new_id() {
  static unsigned long long last = 0;
  return ++last;
}

void check_device(CUdevice device) {
  require(device >= 0 && device < setting("devices"), CUDA_ERROR_INVALID_DEVICE);
}

Context& usable(Context* context) {
  if (is_in_host_function()) ++counter("calls in host functions");
  require(!is_in_host_function(), CUDA_ERROR_NOT_PERMITTED);
  const CUresult error = active(context).sticky_error;
  require(error == CUDA_SUCCESS, error);
  return *context;
}

Context& current_context() { return usable(top_of_stack()); }

Context& context_of(CUcontext handle) {
  auto* context = reinterpret_cast<Context*>(handle);
  require(context != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  if (!context->is_active && !context->is_primary) ++counter("stale handles");
  return *context;
}

void add_object(const std::shared_ptr<Object>& object) { all_objects[object.get()] = object; }
void remove_object(const void* handle) { all_objects.erase(handle); }

std::shared_ptr<Object> find_object(const void* handle) {
  const auto found = all_objects.find(handle);
  if (found != all_objects.end()) return found->second;
  if (handle != nullptr) ++counter("stale handles");
  return nullptr;
}

API(cuDeviceGetCount, int* count) { out(count) = static_cast<int>(setting("devices")); }

API(cuDeviceGet, CUdevice* device, int ordinal) {
  check_device(ordinal);
  out(device) = ordinal;
}

API(cuDeviceGetName, char* name, int size, CUdevice device) {
  check_device(device);
  std::snprintf(&out(name), size, "Test GPU %d", device);
}

API(cuDeviceGetUuid_v2, std::array<char, 16>* uuid, CUdevice device) {
  check_device(device);
  out(uuid).fill(static_cast<char>(device + 1));
}
EXPORT_AS(cuDeviceGetUuid, body_cuDeviceGetUuid_v2)

API(cuDeviceTotalMem_v2, std::size_t* bytes, CUdevice device) {
  check_device(device);
  out(bytes) = setting("memory_mb") << 20;
}

API(cuDeviceGetAttribute, int* value, int attribute, CUdevice device) {
  check_device(device);
  std::map<int, int> values{{1, 1024},                                      // threads in a block
                            {8, 48 << 10},                                  // shared memory of a block
                            {10, 32},                                       // the warp's size
                            {12, 65536},                                    // registers of a block
                            {13, 1'500'000},                                // the clock in kHz
                            {16, 16},                                       // multiprocessors
                            {18, static_cast<int>(setting("integrated"))},  // shares the host's memory
                            {19, 1},                                        // can map host memory
                            {33, device + 1},                               // the PCI bus
                            {36, 1'000'000},                                // the memory's clock in kHz
                            {37, 800},                                      // the memory bus's width
                            {39, 2048},                                     // threads on a multiprocessor
                            {40, 2},                                        // copy engines
                            {41, 1},                                        // unified addressing
                            {75, 9},  // the compute capability's major number
                            {83, 1},  // managed memory
                            {100, static_cast<int>(setting("host_page_tables"))}};
  out(value) = values[attribute];
}

API(cuDevicePrimaryCtxRetain, CUcontext* handle, CUdevice device) {
  Context& context = primary_of(device);
  out(handle) = reinterpret_cast<CUcontext>(&context);
  activate(context);
  ++context.references;
}

API(cuDevicePrimaryCtxRelease_v2, CUdevice device) {
  Context& context = primary_of(device);
  require(context.references > 0, CUDA_ERROR_INVALID_CONTEXT);
  if (--context.references == 0) end_context(context);
}
EXPORT_AS(cuDevicePrimaryCtxRelease, body_cuDevicePrimaryCtxRelease_v2)

API(cuDevicePrimaryCtxReset_v2, CUdevice device) { end_context(primary_of(device)); }
EXPORT_AS(cuDevicePrimaryCtxReset, body_cuDevicePrimaryCtxReset_v2)

API(cuDevicePrimaryCtxSetFlags_v2, CUdevice device, unsigned flags) { primary_of(device).flags = flags; }

API(cuDevicePrimaryCtxGetState, CUdevice device, unsigned* flags, int* is_active) {
  out(flags) = primary_of(device).flags;
  out(is_active) = primary_of(device).is_active ? 1 : 0;
}

API(cuCtxCreate_v2, CUcontext* handle, unsigned flags, CUdevice device) {
  check_device(device);
  require(handle != nullptr);
  Context& context = created_contexts.emplace_back(Context{.device = device, .flags = flags});
  activate(context);
  push(context);
  *handle = reinterpret_cast<CUcontext>(&context);
}

API(cuCtxCreate_v3, CUcontext* handle, void* /*affinities*/, int /*count*/, unsigned flags, CUdevice device) {
  body_cuCtxCreate_v2(handle, flags, device);
}

API(cuCtxCreate_v4, CUcontext* handle, void* /*parameters*/, unsigned flags, CUdevice device) {
  body_cuCtxCreate_v2(handle, flags, device);
}

API(cuCtxDestroy_v2, CUcontext handle) {
  require(handle != nullptr);
  Context& context = context_of(handle);
  require(!context.is_primary && context.is_active, CUDA_ERROR_INVALID_CONTEXT);
  end_context(context);
  if (top_of_stack() == &context) --context_stack.size;
}

API(cuCtxGetCurrent, CUcontext* handle) { out(handle) = reinterpret_cast<CUcontext>(top_of_stack()); }

API(cuCtxSetCurrent, CUcontext handle) {
  if (context_stack.size > 0) --context_stack.size;
  if (handle != nullptr) push(context_of(handle));
}

API(cuCtxPushCurrent_v2, CUcontext handle) {
  require(handle != nullptr);
  push(context_of(handle));
}

API(cuCtxPopCurrent_v2, CUcontext* handle) {
  require(context_stack.size > 0, CUDA_ERROR_INVALID_CONTEXT);
  if (handle != nullptr) body_cuCtxGetCurrent(handle);
  --context_stack.size;
}

API(cuCtxGetDevice, CUdevice* device) { out(device) = active(top_of_stack()).device; }
API(cuCtxGetFlags, unsigned* flags) { out(flags) = active(top_of_stack()).flags; }
API(cuCtxSetFlags, unsigned flags) { active(top_of_stack()).flags = flags; }

API(cuCtxGetId, CUcontext handle, unsigned long long* id) {
  out(id) = active(handle != nullptr ? &context_of(handle) : top_of_stack()).id;
}

API(cuCtxSynchronize_v2, CUcontext handle) {
  const Context& context = handle != nullptr ? usable(&context_of(handle)) : current_context();
  check_not_captured(context);
  wait_for(last_commands(context), context, has_blocking_sync(context));
}

API(cuCtxSynchronize) { body_cuCtxSynchronize_v2(nullptr); }

}  // namespace test_cuda
