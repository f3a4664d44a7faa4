// The fix `pool`: it keeps the memory objects that the program releases, and reuses them for its next ones.

#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "backends/opencl/api/allocation_key.hpp"
#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/fixes/pool/zero_fill.hpp"
#include "backends/opencl/state/fence.hpp"
#include "backends/opencl/state/fix_options.hpp"
#include "policies/cycle_meter.hpp"
#include "policies/free_list.hpp"

namespace backstall::opencl::fixes {

// To the layers below, an object in the pool has not been released.
class PoolLayer : public api::Layer {
 public:
  PoolLayer(api::Table& top, StateTracker& tracker, FixOptions options);

  // For api::intercept.
  static constexpr bool intercepts(api::Function function) {
    return api::operation_of(function) == trace::Operation::kAllocate;
  }
  template <api::Function F, class Result, class... Arguments>
  Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments);

 private:
  using AllocationKey = api::AllocationKey;

  struct PooledObject {
    AllocationKey key;
    cl_mem memory = nullptr;
    api::MemoryShape shape;
    std::shared_ptr<ContextState> context;
    DeviceState* device = nullptr;
    Fence uses;
    UnfinishedFill unfinished_fill;

    [[nodiscard]] std::uint64_t bytes() const { return shape.bytes(); }
  };

  cl_int release_memory(cl_mem handle);
  bool keep(cl_mem handle);
  void put(PooledObject object);

  bool pooling_pays(const AllocationKey& key);
  cl_mem reuse(const AllocationKey& key);
  bool is_idle(PooledObject& object);
  bool has_no_other_holder(const PooledObject& object);
  void make_room(std::uint64_t bytes);
  void note_allocation(cl_mem handle, const std::optional<AllocationKey>& key);

  bool reclaim(cl_context context, ReclaimReason reason);
  bool release_all(cl_context context);
  bool release_in_driver(std::vector<PooledObject> objects);
  bool release_in_driver(PooledObject object);
  bool can_be_released(const PooledObject& object);

  bool may_pool();
  bool stop_pooling(const char* reason);

  const StateTracker& tracker_;
  FixOptions options_;
  // Once it is set, nothing more is kept or reused.
  std::atomic<const char*> reason_to_stop_{nullptr};
  runtime::PerProcess<policies::FreeList<PooledObject>> free_list_;
  runtime::PerProcess<ZeroFiller> zero_filler_;
  runtime::PerProcess<policies::CycleMeters> meters_;  // The tracker's lock guards them.
};

}  // namespace backstall::opencl::fixes
