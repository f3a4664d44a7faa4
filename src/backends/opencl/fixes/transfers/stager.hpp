// Moves one transfer through pinned memory, and times it.

#pragma once

#include <optional>

#include "backends/opencl/device/staging.hpp"
#include "backends/opencl/fixes/transfers/staging_lease.hpp"
#include "backends/opencl/state/object_states.hpp"
#include "policies/stopwatch.hpp"

namespace backstall::opencl::fixes {

using policies::Stopwatch;

// It holds the lease on the threads and the pinned memory, if no other thread does.
class Stager {
 public:
  // `driver` is the table below the state tracker.
  Stager(StagingResources& resources, const api::Table& driver, runtime::FixStatus& status)
      : lease_(resources), driver_(driver), status_(status) {}
  Stager(const Stager&) = delete;
  Stager& operator=(const Stager&) = delete;
  // It waits for the threads if they may still be touching the program's memory.
  ~Stager();

  // Gets pinned memory and threads for a transfer of `bytes`. If it cannot, it tells the status why.
  [[nodiscard]] bool prepare(cl_context context, cl_device_id device, std::uint64_t bytes);

  // The rest need a successful `prepare`.

  // A queue of Backstall's own in that context, which is idle. Use it through the driver's table.
  [[nodiscard]] cl_command_queue own_queue() const { return pinned_.queue; }
  // Starts to fault in the destination of a read, which can be done while the device is still at work.
  void prefault(const HostRegion& destination);
  // The queue must be in order and idle. Nothing if the driver refused a chunk.
  [[nodiscard]] std::optional<device::StagedEvents> run(const api::Table& cl, cl_command_queue queue,
                                                        const api::Transfer& transfer,
                                                        const api::MemoryShape& shape) const;

 private:
  StagingLease lease_;
  const api::Table& driver_;
  runtime::FixStatus& status_;
  StagingLease::Pinned pinned_;
  policies::ThreadPool* threads_ = nullptr;
  bool is_prefaulting_ = false;
};

}  // namespace backstall::opencl::fixes
