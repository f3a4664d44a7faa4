// What the parts of the recording layer share: the other layers that they use, and their own state.

#pragma once

#include <array>
#include <atomic>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "backends/opencl/api/table.hpp"
#include "backends/opencl/api/transfer.hpp"
#include "backends/opencl/recording/collector.hpp"
#include "backends/opencl/recording/forced_profiling_layer.hpp"
#include "backends/opencl/tracking/kernel_arguments_layer.hpp"
#include "runtime/host_ranges.hpp"
#include "runtime/objects/object_table.hpp"
#include "runtime/per_process.hpp"
#include "runtime/recorder/sampling.hpp"

namespace backstall::opencl::recording {

// What tells one trace::KernelVariant of a kernel's name from another.
struct VariantKey {
  trace::Id build = 0;
  cl_device_id device = nullptr;
  std::array<std::uint32_t, 3> local_size{};
  auto operator<=>(const VariantKey&) const = default;
};
// What all kernels of one name share. Many programs make a new kernel object for each launch.
struct NamedKernel {
  std::string name;
  runtime::CommandHistory history;
  std::map<VariantKey, trace::Id> variants;
};

// The recorder's states in the object table. Contexts, events, semaphores and pointers have only an id there,
// and an event's id is that of its command.
struct RecordedProgram {
  trace::Id context = 0;
  trace::Id build = 0;
  bool allows_uneven_groups = false;
};
struct RecordedQueue {
  cl_device_id device = nullptr;
};
struct RecordedKernel {
  NamedKernel* named = nullptr;
  RecordedProgram program;
  // Its arguments at its latest launch, and the ids of the memory objects among them. They hold for as long
  // as `memory_changes` stays the same.
  std::vector<cl_mem> arguments;
  std::vector<trace::Id> memory_ids;
  std::uint64_t memory_changes = 0;
};
struct RecordedDevice {
  trace::Id id = 0;
  bool can_switch_profiling = false;
};
struct RecordedMemory {
  api::MemoryShape shape;
  // It has a destructor callback, or it is a view, whose release can end a parent that has one.
  bool release_may_run_callback = false;
};

// The object table's lock guards this too, so that each step of a call takes only one lock.
struct RecorderState {
  std::unordered_map<cl_device_id, RecordedDevice> devices;
  std::unordered_map<std::string, NamedKernel> named_kernels;
  std::atomic<trace::Id> first_context{0};
  std::array<runtime::CommandHistory, api::kFunctionCount> function_histories;
  runtime::HostRanges mapped_memory;
  runtime::HostRanges mapped_without_blocking;  // Until such a map has run, the memory holds other bytes.
  runtime::HostRanges shared_memory;            // SVM and USM, which kernels may write at any time.
  runtime::TimingBudget timing_budget;
  std::atomic<std::uint64_t> memory_changes{0};  // Rises when a memory object has been made or released.
  // How long a launch call takes without an event, and with one of the recorder's. These need no lock.
  runtime::RunningCost untimed_launch;
  runtime::RunningCost timed_launch;
};

struct Recorder {
  // For the recorder's own queries. It is below ForcedProfilingLayer, and so gives the driver's true answers.
  const api::Table& driver;
  runtime::ObjectTable& objects;
  const ReferenceCountingLayer& reference_counting;
  const ForcedProfilingLayer& forced_profiling;
  const KernelArgumentsLayer& kernel_arguments;
  TimingCollector& collector;
  runtime::PerProcess<RecorderState> state{};
};

}  // namespace backstall::opencl::recording
