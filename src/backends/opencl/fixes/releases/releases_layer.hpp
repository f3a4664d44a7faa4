// The fix `releases`: it holds a release that would block, and makes it once the work has ended.

#pragma once

#include <memory>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/state/fence.hpp"
#include "backends/opencl/state/fix_options.hpp"
#include "policies/cycle_meter.hpp"
#include "policies/deferred_releases.hpp"

namespace backstall::opencl::fixes {

class ReleasesLayer : public api::Layer {
 public:
  ReleasesLayer(api::Table& top, StateTracker& tracker, FixOptions options);

  // For api::intercept.
  static constexpr bool intercepts(api::Function function) {
    const trace::Operation operation = api::operation_of(function);
    return (operation == trace::Operation::kAllocate && function != api::Function::clCreateSubBuffer) ||
           operation == trace::Operation::kWait || api::can_block(operation);
  }
  template <api::Function F, class Result, class... Arguments>
  Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments);

 private:
  // What policies::DeferredReleases needs of OpenCL.
  struct Backend {
    using Object = cl_mem;
    using Context = std::shared_ptr<ContextState>;
    using Fence = opencl::Fence;

    [[nodiscard]] Fence fence_behind_all_work(const Context& context) const {
      return Fence::behind_all_work(tracker, *context);
    }
    static bool is_released(const Context& context) { return context->released; }
    void release(cl_mem memory) const { next.clReleaseMemObject(memory); }
    static Nanos now() { return platform::monotonic_time(); }

    const StateTracker& tracker;
    const api::Table& next;
  };

  cl_int release_memory(cl_mem handle);
  bool defer(cl_mem handle);
  [[nodiscard]] bool should_defer(const MemoryState& memory) const;
  [[nodiscard]] bool holds_any() const;
  [[nodiscard]] bool may_drain() const;
  bool drain(cl_context context);

  const StateTracker& tracker_;
  FixOptions options_;
  Backend backend_;
  runtime::PerProcess<policies::DeferredReleases<Backend>> deferred_;
  runtime::PerProcess<policies::CycleMeters> meters_;  // By size. The tracker's lock guards them.
};

}  // namespace backstall::opencl::fixes
