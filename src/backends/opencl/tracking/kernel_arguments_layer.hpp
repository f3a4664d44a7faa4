// Remembers each kernel's arguments, so that the layers above know which memory objects a launch uses.

#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "backends/opencl/api/layer.hpp"
#include "runtime/objects/object_table.hpp"
#include "runtime/per_process.hpp"

namespace backstall::opencl {

// It needs a ReferenceCountingLayer above it, as it takes every release that it sees for the last.
class KernelArgumentsLayer : public api::Layer {
 public:
  KernelArgumentsLayer(api::Table& top, runtime::ObjectTable& objects);

  // Empty for an unknown kernel. A value is null where the argument does not have the size of a handle. The
  // other values may be plain numbers, so look them up, and never pass them to the driver.
  // It may take the object table's lock.
  [[nodiscard]] std::optional<std::span<const cl_mem>> arguments_of(cl_kernel kernel) const;

  // While they are not wanted, new arguments are not noted, and `arguments_of` goes on giving the old ones.
  void set_wanted(bool is_wanted) { is_wanted_.store(is_wanted, std::memory_order_relaxed); }

 private:
  // The values need no lock, as OpenCL forbids two threads to set one kernel's arguments at once.
  struct Slot {
    std::atomic<cl_kernel> kernel{nullptr};
    std::vector<cl_mem> values;
  };
  // The object table maps a kernel to its slot, and the table's lock guards `all` and `unused`. Slots are
  // reused but never freed, so clSetKernelArg can find one through `cache` without a lock.
  struct Slots {
    std::array<std::atomic<Slot*>, 1024> cache{};
    std::deque<Slot> all;
    std::vector<Slot*> unused;
  };

  [[nodiscard]] Slot* find(cl_kernel kernel) const;
  [[nodiscard]] Slot* find_in_table(cl_kernel kernel, std::atomic<Slot*>& cache_entry) const;
  void add(cl_kernel kernel, std::span<const cl_mem> inherited) const;

  cl_kernel create_kernel(cl_program program, const char* name, cl_int* error) const;
  cl_kernel clone_kernel(cl_kernel original, cl_int* error) const;
  cl_int create_kernels(cl_program program, cl_uint room, cl_kernel* kernels, cl_uint* count) const;
  cl_int release_kernel(cl_kernel kernel) const;
  cl_int set_argument(cl_kernel kernel, cl_uint index, std::size_t size, const void* value) const;
  cl_int set_and_note_argument(cl_kernel kernel, cl_uint index, std::size_t size, const void* value) const;

  std::atomic<bool> is_wanted_{true};
  runtime::ObjectTable& objects_;
  runtime::PerProcess<Slots> slots_;
};

}  // namespace backstall::opencl
