// One of the program's copies that may be staged: it judges whether that pays, waits for the earlier work,
// and moves the bytes. If the copy is left to the driver, it learns from what the driver does.

#pragma once

#include <memory>
#include <optional>

#include "backends/cuda/fixes/transfers/earlier_work.hpp"
#include "backends/cuda/fixes/transfers/staging_resources.hpp"
#include "policies/stopwatch.hpp"

namespace backstall::cuda::fixes {

// A valid copy between pageable memory and the current context's device.
struct PageableCopy {
  device::Transfer transfer;
  CUstream stream;
  bool is_async;
  CUcontext context;
  CUdevice device;
};

class StagedCall {
 public:
  struct Dependencies {
    const api::Table& next;  // For the wait that is made in the program's place.
    const api::Table& cu;    // The driver, as the chunks would only distort what the fix `waits` learns.
    const DriverState& state;
    StagingResources& resources;
    runtime::FixStatus& status;
    bool forced;  // The fix then acts without measuring whether it pays.
  };

  // It takes the lease on the resources, if no other thread has it.
  StagedCall(const Dependencies& dependencies, const PageableCopy& copy);
  StagedCall(const StagedCall&) = delete;
  StagedCall& operator=(const StagedCall&) = delete;
  ~StagedCall() { end_prefaulting(); }

  // True if the copy is done. Otherwise the caller passes the call on.
  bool stage();
  // If so, keep this object while the call is passed on, and call `learn` if it succeeds.
  [[nodiscard]] bool observes_driver() const { return plain_copy_ || began_behind_work_; }
  void learn();

 private:
  bool choose_way();
  bool wait_for_earlier_work();
  bool wait_before_async_upload();
  bool has_stream_to_itself();
  bool run_trial();
  bool move_bytes(const device::Transfer& staged_part, const std::optional<device::Transfer>& plain_part);
  [[nodiscard]] bool copy_by_driver(const device::Transfer& part) const;
  void start_prefaulting(const HostRegion& destination);
  void end_prefaulting();
  void add_sample(bool staged, const policies::WorkSample& sample);
  [[nodiscard]] policies::UploadBehavior& uploads() const;

  Dependencies with_;
  PageableCopy copy_;
  policies::TransferKind kind_;
  StagingResources::Lease lease_;
  DeviceStaging* device_ = nullptr;
  std::shared_ptr<device::EventList> events_;
  std::optional<EarlierWork> earlier_work_;
  bool has_waited_ = false;
  policies::ThreadPool* prefaulting_threads_ = nullptr;
  std::optional<policies::Stopwatch> plain_copy_;
  std::optional<Nanos> began_behind_work_;  // When an asynchronous upload was passed on to a busy stream.
};

}  // namespace backstall::cuda::fixes
