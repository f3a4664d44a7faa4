#include "backends/cuda/fixes/transfers/transfers_layer.hpp"

#include <functional>
#include <mutex>
#include <optional>

#include "backends/cuda/fixes/transfers/eligibility.hpp"
#include "backends/cuda/fixes/transfers/staged_call.hpp"
#include "runtime/host_ranges.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::cuda::fixes {
namespace {

using api::Function;

class TransfersLayer : public api::Layer, ContextListener {
 public:
  TransfersLayer(api::Table& top, DriverState& state, bool forced)
      : Layer(top), state_(state), forced_(forced) {
    api::intercept(top, *this);
    top.cuMemHostRegister_v2.bind<&TransfersLayer::register_memory>(*this);
    top.cuMemHostUnregister.bind<&TransfersLayer::unregister_memory>(*this);
    state.add_listener(*this);
  }

  void stop_threads() {
    if (resources_.exists()) resources_->stop_threads();
  }

  // The copies that can be between the host and linear device memory.
  static constexpr bool intercepts(Function function) {
    const std::string_view name = api::source_name_of(function);
    if (name.starts_with("cuMemcpyHtoD") || name.starts_with("cuMemcpyDtoH")) return true;
    return api::operation_of(function) == trace::Operation::kPointerCopy && api::is_single_copy(function) &&
           !name.starts_with("cuMemcpy3DPeer");
  }

  template <Function F, class... Arguments>
  CUresult call(const api::Entry<CUresult(Arguments...)>& real, Arguments... arguments) {
    const api::Copy copy = api::copy_of<F>(arguments...);
    if (copy.bytes() < (forced_ ? policies::kMinBytesStagedAtOnce : policies::kMinStagedBytesByAddress))
      return real(arguments...);
    if constexpr (sizeof...(Arguments) <= 2) {
      if (!is_well_formed(*api::nth<0>(arguments...))) return real(arguments...);
    }
    return copy_large(copy, [&] { return real(arguments...); });
  }

 private:
  // The driver tells only about single addresses, and a registered range may lie in the middle of a copy.
  struct RegisteredMemory {
    std::mutex mutex;
    runtime::HostRanges ranges;
  };

  static runtime::FixStatus& status() { return runtime::status_of(Fix::kTransfers); }

  CUresult copy_large(const api::Copy& copy, const std::function<CUresult()>& pass_on) {
    if (runtime::disabled()) return pass_on();
    std::optional<StagedCall> staged;
    bool is_done = false;
    runtime::catch_all([&] {
      const std::optional<PageableCopy> candidate = candidate_for(copy);
      // A thread that ends while another has the lease leaves it to that one to stop the copying threads.
      if (!candidate || !runtime::watch_this_thread()) return;
      is_done = staged
                    .emplace(StagedCall::Dependencies{next(), state_.driver(), state_, *resources_, status(),
                                                      forced_},
                             *candidate)
                    .stage();
      if (!staged->observes_driver()) staged.reset();
    });
    const CUresult result = is_done ? CUDA_SUCCESS : pass_on();
    if (staged && result == CUDA_SUCCESS) runtime::catch_all([&] { staged->learn(); });
    return result;
  }

  [[nodiscard]] std::optional<PageableCopy> candidate_for(const api::Copy& copy) const {
    if (runtime::inside_callback()) return std::nullopt;
    const OwnCalls permission(state_);
    if (!permission) {
      status().skip("a stream was being captured");
      return std::nullopt;
    }
    const std::optional<device::Transfer> transfer = pageable_transfer_of(next(), copy);
    if (!transfer) return std::nullopt;
    PageableCopy candidate{*transfer, copy.stream, copy.is_async, state_.current_context(), 0};
    if (candidate.context == nullptr || next().cuCtxGetDevice(&candidate.device) != CUDA_SUCCESS)
      return std::nullopt;
    const char* obstacle = obstacle_to(candidate);
    if (obstacle == nullptr) return candidate;
    status().skip(obstacle);
    return std::nullopt;
  }

  [[nodiscard]] const char* obstacle_to(const PageableCopy& copy) const {
    if (state_.may_be_captured(copy.stream)) return "a stream was being captured";
    CUcontext streams_context = nullptr;
    if (next().cuStreamGetCtx(copy.stream, &streams_context) != CUDA_SUCCESS ||
        streams_context != copy.context)
      return "the stream is another context's";
    if (const char* obstacle = obstacle_in_memory(next(), copy.transfer, copy.context, copy.device))
      return obstacle;
    const std::lock_guard lock(registered_->mutex);
    return registered_->ranges.overlaps(copy.transfer.host) ? "the host memory is partly pinned" : nullptr;
  }

  CUresult register_memory(void* start, std::size_t size, unsigned flags) {
    const CUresult result = next().cuMemHostRegister_v2(start, size, flags);
    if (result == CUDA_SUCCESS) change_registered([&](auto& ranges) { ranges.add(start, size); });
    return result;
  }

  CUresult unregister_memory(void* start) {
    const CUresult result = next().cuMemHostUnregister(start);
    if (result == CUDA_SUCCESS) change_registered([&](auto& ranges) { ranges.remove(start); });
    return result;
  }

  template <class Change>
  void change_registered(Change&& change) {
    runtime::catch_all([&] {
      const std::lock_guard lock(registered_->mutex);
      change(registered_->ranges);
    });
  }

  void context_ended(CUcontext context) override {
    if (resources_.exists()) resources_->forget(context);
  }

  const DriverState& state_;
  bool forced_;
  runtime::PerProcess<StagingResources> resources_;
  runtime::PerProcess<RegisteredMemory> registered_;
};

}  // namespace

void push_transfers_layer(api::LayerStack& stack, DriverState& state, bool forced) {
  // It is static because the runtime's hook is a plain function.
  static TransfersLayer* layer = nullptr;
  layer = &stack.push<TransfersLayer>(state, forced);
  runtime::add_own_threads_stop([] { layer->stop_threads(); });
}

}  // namespace backstall::cuda::fixes
