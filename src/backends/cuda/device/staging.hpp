// Runs a copy between pageable and device memory as a staged copy through a ring of pinned memory.

#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "backends/cuda/api/table.hpp"
#include "policies/staged_copy.hpp"

namespace backstall::cuda::device {

// A copy between the host and linear device memory. The host's region gives its shape.
struct Transfer {
  bool to_device = false;
  HostRegion host;
  CUdeviceptr device = 0;
  std::size_t device_row_pitch = 0;
  std::size_t device_slice_pitch = 0;  // Each side's slice pitch is a multiple of its row pitch.

  static Transfer flat(bool to_device, const void* host, CUdeviceptr device, std::size_t bytes) {
    return {to_device, HostRegion::flat(host, bytes), device, bytes, bytes};
  }

  [[nodiscard]] policies::Triple region() const { return {host.row_bytes, host.rows, host.slices}; }
  // The distance from the first byte on the device to the end of the last.
  [[nodiscard]] std::size_t device_extent() const;
  [[nodiscard]] Transfer part(const policies::Triple& origin, const policies::Triple& size) const;
  // The second part has about `end_bytes`, which must be under half of the whole.
  [[nodiscard]] std::pair<Transfer, Transfer> split_off_end(std::size_t end_bytes) const;
  // The same bytes of the device, with their rows packed in `memory`.
  [[nodiscard]] Transfer packed_in(const std::byte* memory) const;

  CUresult enqueue(const api::Table& cu, CUstream stream) const;
};

// Events without timing, which are made at their first use in the context that is then current.
class EventList {
 public:
  explicit EventList(const api::Table& cu) : cu_(cu) {}
  EventList(const EventList&) = delete;
  EventList& operator=(const EventList&) = delete;
  ~EventList();

  // Null if the driver refuses.
  CUevent at(std::size_t index);
  // For a context that has ended and taken its events along. Any thread may call these two.
  void abandon() { is_abandoned_ = true; }
  [[nodiscard]] bool is_abandoned() const { return is_abandoned_; }

 private:
  const api::Table& cu_;
  std::vector<CUevent> events_;
  std::atomic<bool> is_abandoned_{false};
};

int suitable_thread_count();

struct StagingTools {
  std::span<std::byte> ring;  // Pinned, and of a size that policies::ring_bytes_for gives.
  policies::ThreadPool& threads;
  EventList& events;
  // If it is set, it is asked before each call to the driver.
  std::function<bool()> may_go_on;
};

// The stream must be idle and of the current context, and the transfer valid. Returns when all is done. False
// if the driver refused a chunk or `may_go_on` did; repeating the whole transfer is then safe.
bool run_staged(const api::Table& cu, CUstream stream, const Transfer& transfer, const StagingTools& tools);

}  // namespace backstall::cuda::device
