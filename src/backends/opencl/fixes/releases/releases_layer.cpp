#include "backends/opencl/fixes/releases/releases_layer.hpp"

#include <bit>
#include <optional>
#include <utility>

#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {

bool ReleasesLayer::holds_any() const { return deferred_.exists() && deferred_->holds_any(); }
bool ReleasesLayer::may_drain() const { return holds_any() && !runtime::inside_callback(); }

// A null context means all contexts.
bool ReleasesLayer::drain(cl_context context) {
  return deferred_->drain(backend_, [context](const Backend::Context& other) {
    return context == nullptr || other->handle == context;
  });
}

template <api::Function F, class Result, class... Arguments>
Result ReleasesLayer::call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  if constexpr (api::operation_of(F) == trace::Operation::kAllocate) {
    // The peak of memory must not rise, and all contexts share the device's memory.
    if (may_drain()) runtime::catch_all([this] { drain(nullptr); });
    return real(arguments...);
  } else {
    const Result result = real(arguments...);
    if ((api::operation_of(F) == trace::Operation::kWait || api::is_blocking<F>(arguments...)) && may_drain())
      runtime::catch_all([this] { deferred_->drain_idle(backend_); });
    return result;
  }
}

// Call it with the tracker locked.
bool ReleasesLayer::should_defer(const MemoryState& memory) const {
  if (memory.device() == nullptr) return false;
  const policies::PendingWork work = memory.pending_work();
  const bool would_block = memory.device()->releases.would_block(work);
  if (!work.uses_pending && !would_block) return false;
  runtime::FixStatus& status = options_.status();
  if (!memory.may_outlive_its_release())
    return status.skip("the object has a callback, a view, a host pointer or untracked uses");
  if (memory.context->released || memory.context->has_unpredictable_work || tracker_.has_untracked_uses())
    return status.skip("the program has work whose end Backstall cannot foresee");
  if (options_.forced) return true;
  if (deferred_->has_cost_too_much(Backend::now()))
    return status.skip("holding releases made allocations wait longer");
  if (!would_block) return status.skip("no release was seen to block");
  policies::CycleMeter& meter = meters_->of(std::bit_width(memory.bytes));
  return policies::acts_or_skips(meter, status, "holding releases did not make the program faster");
}

bool ReleasesLayer::defer(cl_mem handle) {
  if (const char* reason = tracker_.reason_to_pass_through()) return options_.status().skip(reason);
  std::shared_ptr<ContextState> context;
  DeviceState* used_on = nullptr;
  std::uint64_t bytes = 0;
  {
    const LockedState state = tracker_.lock();
    const MemoryState* memory = state.memory(handle);
    tracker_.resume_use_tracking(state);
    if (memory == nullptr || !should_defer(*memory)) return false;
    context = memory->context;
    used_on = memory->device();
    bytes = memory->bytes;
  }
  const std::optional<std::uint64_t> held_bytes =
      deferred_->defer(backend_, handle, bytes, context, used_on->releases);
  if (!held_bytes) return false;
  used_on->releases.count_spared_release();
  runtime::raise_to(options_.status().peak_device_bytes, *held_bytes);
  options_.status().count_action();
  return true;
}

cl_int ReleasesLayer::release_memory(cl_mem handle) {
  bool deferred = false;
  runtime::catch_all([&] { deferred = defer(handle); });
  return deferred ? CL_SUCCESS : next().clReleaseMemObject(handle);
}

ReleasesLayer::ReleasesLayer(api::Table& top, StateTracker& tracker, FixOptions options)
    : Layer(top), tracker_(tracker), options_(std::move(options)), backend_{tracker, next()} {
  api::intercept(top, *this);
  top.clReleaseMemObject.bind<&ReleasesLayer::release_memory>(*this);
  tracker.set_release_holder([this] { return holds_any(); });
  tracker.add_reclaim_callback([this](cl_context context, ReclaimReason reason) {
    if (runtime::inside_callback() && reason != ReclaimReason::kContextEnds) return false;
    return drain(reason == ReclaimReason::kOutOfMemory ? nullptr : context);
  });
}

}  // namespace backstall::opencl::fixes
