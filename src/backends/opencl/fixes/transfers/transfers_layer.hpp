// The fix `transfers`: it stages reads, writes and the copies of new objects through pinned memory.

#pragma once

#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/fixes/transfers/staged_creation.hpp"
#include "backends/opencl/fixes/transfers/staged_transfers.hpp"

namespace backstall::opencl::fixes {

class TransfersLayer : public api::Layer {
 public:
  TransfersLayer(api::Table& top, StateTracker& tracker, FixOptions options);

  // Ends the copying threads, unless a transfer is using them. The next transfer starts them again.
  void stop_threads();

  // For api::intercept.
  static constexpr bool intercepts(api::Function function) {
    const trace::Operation operation = api::operation_of(function);
    return operation == trace::Operation::kTransfer || operation == trace::Operation::kWait ||
           api::name_of(function).starts_with("clCreateBuffer") ||
           api::name_of(function).starts_with("clCreateImage");
  }
  template <api::Function F, class Result, class... Arguments>
  Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments);

 private:
  template <api::Function F, class... Arguments>
  cl_int transfer(const api::Entry<cl_int(Arguments...)>& real, Arguments... arguments);
  template <api::Function F, class... Arguments>
  cl_mem create(const api::Entry<cl_mem(Arguments...)>& real, Arguments... arguments);
  bool reclaim(cl_context context, ReclaimReason reason);

  FixOptions options_;
  runtime::PerProcess<StagingResources> resources_;
  StagingJudge judge_;
  StagedTransfers transfers_;
  StagedCreation creation_;
};

}  // namespace backstall::opencl::fixes
