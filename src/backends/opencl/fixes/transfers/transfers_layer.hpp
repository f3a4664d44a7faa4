// The fix `transfers`: it stages large blocking reads and writes through pinned memory.

#pragma once

#include <array>
#include <memory>
#include <optional>
#include <unordered_map>

#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/fixes/transfers/staging_lease.hpp"
#include "backends/opencl/fixes/transfers/timestamp_overrides.hpp"
#include "backends/opencl/state/fix_options.hpp"
#include "backends/opencl/state/state_tracker.hpp"
#include "policies/staging_policy.hpp"

namespace backstall::opencl::fixes {

class TransfersLayer : public api::Layer {
 public:
  TransfersLayer(api::Table& top, StateTracker& tracker, FixOptions options);

  // Ends the copying threads, unless a transfer is using them. The next transfer starts them again.
  void stop_threads();

  // For api::intercept.
  static constexpr bool intercepts(api::Function function) {
    return api::operation_of(function) == trace::Operation::kTransfer;
  }
  template <api::Function F, class... Arguments>
  cl_int call(const api::Entry<cl_int(Arguments...)>& real, Arguments... arguments);

 private:
  // A transfer that is valid, large enough and safe to stage.
  struct Candidate {
    std::shared_ptr<QueueState> queue;
    api::MemoryShape shape;
    bool first_use = false;
  };

  bool stage(cl_command_queue handle, const api::Transfer& transfer, api::List<cl_event> wait_list,
             cl_event* event);
  [[nodiscard]] std::optional<Candidate> candidate_for(cl_command_queue handle,
                                                       const api::Transfer& transfer) const;
  [[nodiscard]] bool wait_for_earlier_work(const QueueState& queue, api::List<cl_event> wait_list) const;
  Verdict verdict_for(const DeviceState& device, bool to_device);
  Verdict run_trial(const Candidate& candidate, const api::Transfer& transfer);
  policies::StagingPolicy& policy_for(const LockedState& state, const DeviceState& device, bool to_device);
  bool reclaim(cl_context context, ReclaimReason reason);

  const StateTracker& tracker_;
  FixOptions options_;
  TimestampOverrides timestamps_;
  runtime::PerProcess<StagingResources> resources_;
  // One for each direction. The tracker's lock guards them.
  runtime::PerProcess<std::unordered_map<const DeviceState*, std::array<policies::StagingPolicy, 2>>>
      policies_;
};

}  // namespace backstall::opencl::fixes
