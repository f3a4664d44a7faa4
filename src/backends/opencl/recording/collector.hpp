// Holds the events of timed commands, and records the device's timestamps once the commands have ended.
//
// It polls the events. With NVIDIA's driver 580, an event callback makes a driver thread spin.

#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <vector>

#include "backends/opencl/api/table.hpp"
#include "backends/opencl/objects/reference_counting_layer.hpp"
#include "platform/thread.hpp"
#include "runtime/objects/object_table.hpp"
#include "runtime/per_process.hpp"
#include "runtime/recorder/recorder_thread.hpp"
#include "runtime/recorder/sampling.hpp"
#include "trace/format/records.hpp"

namespace backstall::opencl::recording {

struct TimedCommand {
  cl_event event;
  trace::Id command;
  trace::Id queue;
  runtime::CommandHistory* history;
};

class TimingCollector final : public runtime::Collector {
 public:
  // `driver` is the table of which `reference_counting` is the top layer.
  TimingCollector(const api::Table& driver, const ReferenceCountingLayer& reference_counting,
                  const runtime::ObjectTable& objects)
      : driver_(driver), reference_counting_(reference_counting), objects_(objects) {}

  // False if it holds too many events, or if the recorder is not active.
  [[nodiscard]] bool has_room() const;
  // Takes a reference to one of the program's events, for `add`. False if the driver refuses.
  [[nodiscard]] bool retain(cl_event event) const {
    return reference_counting_.retain_own_event(event) == CL_SUCCESS;
  }
  // What it has lately cost to read one command's times and release its event.
  [[nodiscard]] Nanos cost() const { return cost_.get(); }
  // From now on, a command lasts until the kernels that it enqueued on the device have ended too.
  void wait_for_child_kernels() { has_child_kernels_ = true; }
  // Takes over one reference to the command's event.
  void add(const TimedCommand& command);

  // Records and releases every event that has ended. Inside one of the program's callbacks it does nothing.
  void release_ended_events();
  // Does the same, and then calls `query` with the number of references that the collector holds to `event`.
  // That number does not change while `query` runs.
  void with_references_to(cl_event event, const std::function<void(cl_uint)>& query);

  bool collect() override;
  void finish() override;

 private:
  struct State {
    std::mutex mutex;  // Guards `incoming`.
    std::vector<TimedCommand> incoming;
    std::atomic<std::size_t> count{0};
    // The one thread that may ask the driver about the events, and use `pending`.
    std::atomic<platform::ThreadId> polling_thread{0};
    std::vector<TimedCommand> pending;
  };
  enum class Scan { kUpToFirstPending, kEveryEvent };

  void poll(Scan scan);

  api::Table driver_;
  const ReferenceCountingLayer& reference_counting_;
  const runtime::ObjectTable& objects_;
  runtime::PerProcess<State> state_;
  runtime::RunningCost cost_;
  std::atomic<bool> has_child_kernels_{false};
};

}  // namespace backstall::opencl::recording
