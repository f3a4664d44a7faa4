#include "backends/opencl/tracking/kernel_arguments.hpp"

#include <deque>
#include <mutex>
#include <unordered_map>

#include "backends/opencl/api/info.hpp"
#include "platform/memory_checker.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl {
namespace {

api::Table next;

// Slots are reused but never freed, so that the cache can be read without a lock. The values need none
// either: OpenCL leaves it to the program to keep threads from setting one kernel's arguments at once.
struct Slot {
  std::atomic<cl_kernel> kernel{nullptr};
  std::vector<cl_mem> values;
  std::size_t references = 0;
};

class Kernels {
 public:
  Slot* find(cl_kernel kernel) {
    Slot* cached = cache_entry(kernel).load(std::memory_order_acquire);
    if (cached != nullptr && cached->kernel.load(std::memory_order_acquire) == kernel && kernel != nullptr)
      return cached;
    return find_uncached(kernel);
  }

  void add(cl_kernel kernel, std::vector<cl_mem> values) {
    const std::lock_guard lock(mutex_);
    Slot*& slot = by_kernel_[kernel];
    if (slot == nullptr) {
      if (unused_.empty()) unused_.push_back(&slots_.emplace_back());
      slot = unused_.back();
      unused_.pop_back();
    }
    slot->values = std::move(values);
    slot->references = 1;
    slot->kernel = kernel;
  }

  void count_reference(cl_kernel kernel, bool taken) {
    const std::lock_guard lock(mutex_);
    const auto found = by_kernel_.find(kernel);
    if (found == by_kernel_.end()) return;
    Slot* slot = found->second;
    slot->references = taken ? slot->references + 1 : slot->references - 1;
    if (slot->references > 0) return;
    slot->kernel = nullptr;
    by_kernel_.erase(found);
    unused_.push_back(slot);
  }

 private:
  std::atomic<Slot*>& cache_entry(cl_kernel kernel) {
    return cache_[(reinterpret_cast<std::uintptr_t>(kernel) * 0x9e3779b97f4a7c15ULL) >> 54];
  }

  [[gnu::noinline]] Slot* find_uncached(cl_kernel kernel) {
    const std::lock_guard lock(mutex_);
    const auto found = by_kernel_.find(kernel);
    if (found == by_kernel_.end()) return nullptr;
    cache_entry(kernel).store(found->second, std::memory_order_release);
    return found->second;
  }

  std::array<std::atomic<Slot*>, 1024> cache_{};
  std::mutex mutex_;
  std::unordered_map<cl_kernel, Slot*> by_kernel_;
  std::deque<Slot> slots_;
  std::vector<Slot*> unused_;
};

cl_kernel added(cl_kernel kernel, cl_kernel original = nullptr) {
  if (kernel == nullptr) return kernel;
  runtime::catch_all([&] {
    const std::span<const cl_mem> inherited = arguments_of(original).values;
    if (original != nullptr && !arguments_of(original).known) return;
    std::vector<cl_mem> values(inherited.begin(), inherited.end());
    values.resize(api::info<cl_uint>(next.clGetKernelInfo, CL_KERNEL_NUM_ARGS, kernel));
    runtime::per_process<Kernels>().add(kernel, std::move(values));
  });
  return kernel;
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* error) {
  return added(next.clCreateKernel(program, name, error));
}

cl_kernel clone_kernel(cl_kernel original, cl_int* error) {
  return added(next.clCloneKernel(original, error), original);
}

cl_int create_kernels(cl_program program, cl_uint room, cl_kernel* kernels, cl_uint* count) {
  cl_uint own_count = 0;
  if (count == nullptr) count = &own_count;
  const cl_int status = next.clCreateKernelsInProgram(program, room, kernels, count);
  if (status != CL_SUCCESS || kernels == nullptr) return status;
  for (cl_kernel kernel : std::span(kernels, std::min(room, *count))) added(kernel);
  return status;
}

cl_int retain_kernel(cl_kernel kernel) {
  runtime::catch_all([&] { runtime::per_process<Kernels>().count_reference(kernel, true); });
  return next.clRetainKernel(kernel);
}

cl_int release_kernel(cl_kernel kernel) {
  runtime::catch_all([&] { runtime::per_process<Kernels>().count_reference(kernel, false); });
  return next.clReleaseKernel(kernel);
}

cl_int set_argument(cl_kernel kernel, cl_uint index, std::size_t size, const void* value) {
  const cl_int status = next.clSetKernelArg(kernel, index, size, value);
  if (status != CL_SUCCESS || size != sizeof(cl_mem) || !runtime::exists_in_process<Kernels>()) return status;
  // Nothing here allocates or throws, which spares this frequent call the cost of `contained`.
  Slot* slot = runtime::per_process<Kernels>().find(kernel);
  if (slot == nullptr || index >= slot->values.size()) return status;
  cl_mem handle = nullptr;
  if (value != nullptr) std::memcpy(static_cast<void*>(&handle), value, sizeof(cl_mem));
  platform::mark_as_defined(handle);
  slot->values[index] = handle;
  return status;
}

}  // namespace

void install_kernel_arguments(api::Table& table) {
  next = table;
  table.clCreateKernel = create_kernel;
  table.clCloneKernel = clone_kernel;
  table.clCreateKernelsInProgram = create_kernels;
  table.clRetainKernel = retain_kernel;
  table.clReleaseKernel = release_kernel;
  table.clSetKernelArg = set_argument;
}

KernelArguments arguments_of(cl_kernel kernel) {
  const Slot* slot = runtime::per_process<Kernels>().find(kernel);
  return slot != nullptr ? KernelArguments{true, slot->values} : KernelArguments{};
}

}  // namespace backstall::opencl
