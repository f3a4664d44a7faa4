// Enqueues the kernels of a Pipeline's schedule.

#pragma once

#include <deque>

#include "library/common/opencl_driver.hpp"
#include "library/pipeline/definition.hpp"
#include "library/plan/schedule.hpp"
#include "platform/clock.hpp"

namespace backstall::library::pipeline {

// Enqueues each launch once its pages are on the device. It keeps the queue short, because a long queue
// delays a cancellation, and NVIDIA's driver 580 spins when its queue is full. That was measured only on that
// hardware, where bench/library.py shows the CPU time.
class Launcher {
 public:
  Launcher(const Definition& definition, const plan::Schedule& schedule, const OrderedQueue& queue,
           std::span<const opencl::api::Memory> banks, cl_mem table);

  // Never blocks. False if there was nothing to do.
  bool advance(const plan::StepCounts& done);

  [[nodiscard]] std::uint32_t ended() const { return ended_; }
  [[nodiscard]] std::uint64_t ended_rows() const { return ended_rows_; }

 private:
  // When the event has completed, so have the first `launches` launches.
  struct Checkpoint {
    std::uint32_t launches = 0;
    opencl::api::Event event;
  };

  void retire();
  void enqueue(bool is_checkpoint);
  void refill_table();
  void set_arguments(const plan::PagedLaunch& launch) const;
  [[nodiscard]] std::array<std::size_t, 2> work_group_of(const KernelCall& call) const;

  const Definition& definition_;
  const plan::Schedule& schedule_;
  const OrderedQueue& queue_;
  std::span<const opencl::api::Memory> banks_;
  cl_mem table_;
  std::vector<std::array<std::size_t, 2>> work_groups_;
  // For each count of completed launches, whether a transfer waits for that count.
  std::vector<bool> awaited_;
  std::size_t table_begin_ = 0;
  std::size_t table_end_ = 0;

  std::deque<Checkpoint> checkpoints_;
  std::uint32_t enqueued_ = 0;
  std::uint32_t ended_ = 0;
  std::uint64_t ended_rows_ = 0;
  std::uint32_t depth_;
  Nanos last_retired_ = platform::monotonic_time();
};

}  // namespace backstall::library::pipeline
