// What the parts of the recording layer share: the other layers that they use, and their own state.

#pragma once

#include <array>
#include <atomic>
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

// The recorder's states in the object table. Events, semaphores and pointers have only an id there,
// and an event's id is that of its command.
struct RecordedKernel {
  runtime::CommandHistory* history;
  // Its arguments at its latest launch, and the ids of the memory objects among them. They hold for as long
  // as `memory_changes` stays the same.
  std::vector<cl_mem> arguments;
  std::vector<trace::Id> memory_ids;
  std::uint64_t memory_changes = 0;
};
// Contexts and programs are in the table only so that their references are counted.
struct CountedOnly {};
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
  std::unordered_map<std::string, runtime::CommandHistory> kernel_histories;  // By the kernel's name.
  std::array<runtime::CommandHistory, api::kFunctionCount> function_histories;
  runtime::HostRanges mapped_memory;
  runtime::HostRanges shared_memory;  // SVM and USM, which kernels may write at any time.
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
