#include "backends/opencl/tracking/kernel_arguments_layer.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "backends/opencl/api/info.hpp"
#include "platform/memory_checker.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl {

KernelArgumentsLayer::KernelArgumentsLayer(api::Table& top, runtime::ObjectTable& objects)
    : Layer(top), objects_(objects) {
  using Self = KernelArgumentsLayer;
  top.clCreateKernel.bind<&Self::create_kernel>(*this);
  top.clCloneKernel.bind<&Self::clone_kernel>(*this);
  top.clCreateKernelsInProgram.bind<&Self::create_kernels>(*this);
  top.clReleaseKernel.bind<&Self::release_kernel>(*this);
  top.clSetKernelArg.bind<&Self::set_argument>(*this);
}

// It neither allocates nor throws.
inline auto KernelArgumentsLayer::find(cl_kernel kernel) const -> Slot* {
  if (kernel == nullptr || !slots_.exists()) return nullptr;
  // Fibonacci hashing, to the ten bits that index the cache.
  std::atomic<Slot*>& entry =
      slots_->cache[(reinterpret_cast<std::uintptr_t>(kernel) * 0x9e3779b97f4a7c15ULL) >> 54];
  Slot* cached = entry.load(std::memory_order_acquire);
  if (cached != nullptr && cached->kernel.load(std::memory_order_acquire) == kernel) return cached;
  return find_in_table(kernel, entry);
}

[[gnu::noinline]] auto KernelArgumentsLayer::find_in_table(cl_kernel kernel,
                                                           std::atomic<Slot*>& cache_entry) const -> Slot* {
  const auto objects = objects_.lock();
  Slot** slot = objects.find<Slot*>(kernel);
  if (slot == nullptr) return nullptr;
  cache_entry.store(*slot, std::memory_order_release);
  return *slot;
}

std::optional<std::span<const cl_mem>> KernelArgumentsLayer::arguments_of(cl_kernel kernel) const {
  const Slot* slot = find(kernel);
  if (slot == nullptr) return std::nullopt;
  return slot->values;
}

void KernelArgumentsLayer::add(cl_kernel kernel, std::span<const cl_mem> inherited) const {
  if (kernel == nullptr) return;
  runtime::catch_all([&] {
    std::vector<cl_mem> values(inherited.begin(), inherited.end());
    values.resize(api::info<cl_uint>(next().clGetKernelInfo, CL_KERNEL_NUM_ARGS, kernel));
    const auto objects = objects_.lock();
    Slots& slots = *slots_;
    if (slots.unused.empty()) slots.unused.push_back(&slots.all.emplace_back());
    Slot* slot = slots.unused.back();
    const std::optional<Slot*> stale = objects.attach(kernel, runtime::ObjectKind::kKernel, slot);
    slots.unused.pop_back();
    slot->values = std::move(values);
    slot->kernel = kernel;
    if (!stale) return;
    (*stale)->kernel = nullptr;
    slots.unused.push_back(*stale);
  });
}

cl_kernel KernelArgumentsLayer::create_kernel(cl_program program, const char* name, cl_int* error) const {
  cl_kernel kernel = next().clCreateKernel(program, name, error);
  add(kernel, {});
  return kernel;
}

cl_kernel KernelArgumentsLayer::clone_kernel(cl_kernel original, cl_int* error) const {
  cl_kernel clone = next().clCloneKernel(original, error);
  if (const auto inherited = arguments_of(original)) add(clone, *inherited);
  return clone;
}

cl_int KernelArgumentsLayer::create_kernels(cl_program program, cl_uint room, cl_kernel* kernels,
                                            cl_uint* count) const {
  cl_uint own_count = 0;
  if (count == nullptr) count = &own_count;
  const cl_int status = next().clCreateKernelsInProgram(program, room, kernels, count);
  if (status != CL_SUCCESS || kernels == nullptr) return status;
  for (cl_kernel kernel : std::span(kernels, std::min(room, *count))) add(kernel, {});
  return status;
}

cl_int KernelArgumentsLayer::release_kernel(cl_kernel kernel) const {
  runtime::catch_all([&] {
    const auto objects = objects_.lock();
    if (const std::optional<Slot*> slot = objects.detach<Slot*>(kernel)) {
      (*slot)->kernel = nullptr;
      slots_->unused.push_back(*slot);
    }
  });
  return next().clReleaseKernel(kernel);
}

cl_int KernelArgumentsLayer::set_argument(cl_kernel kernel, cl_uint index, std::size_t size,
                                          const void* value) const {
  return size == sizeof(cl_mem) && is_wanted_.load(std::memory_order_relaxed)
             ? set_and_note_argument(kernel, index, size, value)
             : next().clSetKernelArg(kernel, index, size, value);
}

[[gnu::noinline]] cl_int KernelArgumentsLayer::set_and_note_argument(cl_kernel kernel, cl_uint index,
                                                                     std::size_t size,
                                                                     const void* value) const {
  const cl_int status = next().clSetKernelArg(kernel, index, size, value);
  if (status != CL_SUCCESS) return status;
  // Nothing here throws, which spares this frequent call the cost of `catch_all`.
  Slot* slot = find(kernel);
  if (slot == nullptr || index >= slot->values.size()) return status;
  cl_mem handle = nullptr;
  if (value != nullptr) std::memcpy(static_cast<void*>(&handle), value, sizeof(cl_mem));
  platform::mark_as_defined(handle);
  slot->values[index] = handle;
  return status;
}

}  // namespace backstall::opencl
