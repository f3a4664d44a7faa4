#include "backends/cuda/fixes/waits/waits_layer.hpp"

#include "backends/cuda/api/copy.hpp"
#include "backends/cuda/fixes/waits/hidden_waits.hpp"
#include "backends/cuda/fixes/waits/sleeping_waits.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::cuda::fixes {
namespace {

using api::Function;
using trace::Operation;

constinit thread_local ThreadWaits thread_waits;

constexpr bool records_event(Function function) {
  return api::name_of(function).starts_with("cuEventRecord");
}

// After such a call, a sleeper's real call might fail or make a capture fail.
constexpr bool concerns_all_waits(Function function) {
  const std::string_view name = api::name_of(function);
  return name.starts_with("cuStreamBeginCapture") ||
         (api::operation_of(function) == Operation::kRelease && name.find("Ctx") != std::string_view::npos);
}

// Launches of one kernel on one grid are expected to take about as long.
template <class... Arguments>
std::uint64_t hash_of_launch(Arguments... arguments) {
  const auto of_grid = [](std::uint64_t x, std::uint64_t y, std::uint64_t z) {
    return x * 2 + y * 2042 + z * 131074;
  };
  if constexpr (api::kHas<CUgraphExec, Arguments...>) {
    return reinterpret_cast<std::uintptr_t>(api::argument<CUgraphExec>(arguments...));
  } else {
    const auto kernel = reinterpret_cast<std::uintptr_t>(api::argument<CUfunction>(arguments...));
    if constexpr (api::kHas<const CUlaunchConfig*, Arguments...>) {
      const CUlaunchConfig* config = api::nth<0>(arguments...);
      return config == nullptr ? 0 : kernel + of_grid(config->gridDimX, config->gridDimY, config->gridDimZ);
    } else if constexpr (api::kHas<void**, Arguments...>) {
      return kernel +
             of_grid(api::nth<1>(arguments...), api::nth<2>(arguments...), api::nth<3>(arguments...));
    } else {
      return kernel;
    }
  }
}

class WaitsLayer : public api::Layer {
 public:
  WaitsLayer(api::Table& top, DriverState& state, bool forced)
      : Layer(top), environment_{next(), state, forced, {}}, full_queues_(next(), state) {
    api::intercept(top, *this);
    top.cuStreamSynchronize.bind<&WaitsLayer::synchronize_stream>(*this);
    top.cuEventSynchronize.bind<&WaitsLayer::synchronize_event>(*this);
    top.cuCtxSynchronize.bind<&WaitsLayer::synchronize_current_context>(*this);
    top.cuCtxSynchronize_v2.bind<&WaitsLayer::synchronize_context>(*this);
    top.cuMemFree_v2.bind<&WaitsLayer::free_memory>(*this);
    top.cuEventCreate.bind<&WaitsLayer::create_event>(*this);
    top.cuEventDestroy_v2.bind<&WaitsLayer::destroy_event>(*this);
  }

  // For api::intercept.
  static constexpr bool intercepts(Function function) {
    return trace::enqueues(api::operation_of(function)) || concerns_all_waits(function) ||
           function == Function::cuStreamDestroy_v2;
  }

  template <Function F, class... Arguments>
  CUresult call(const api::Entry<CUresult(Arguments...)>& real, Arguments... arguments) {
    if constexpr (concerns_all_waits(F)) {
      before_other_call();
    } else if constexpr (records_event(F)) {
      before_change_of(api::argument<CUevent>(arguments...));
    } else {
      before_work_in(api::stream_of<F>(arguments...));
    }
    if constexpr (api::operation_of(F) == Operation::kLaunch) {
      thread_waits.add_work(hash_of_launch(arguments...));
      // A graph's launch can be slow by its own work.
      if (F != Function::cuGraphLaunch && thread_waits.launches.streak.times_next_launch())
        return time_launch<F>(real, arguments...);
    } else if constexpr (api::is_single_copy(F) && api::operation_of(F) != Operation::kCommand) {
      const api::Copy copy = api::copy_of<F>(arguments...);
      thread_waits.add_work(2 * copy.bytes());
      if (may_wait_for_stream(copy)) return make_copy(copy, [&] { return real(arguments...); });
    } else if constexpr (trace::enqueues(api::operation_of(F)) && api::operation_of(F) != Operation::kOrder) {
      thread_waits.add_work(2 * static_cast<std::uint64_t>(F));
    }
    return real(arguments...);
  }

 private:
  template <Function F, class... Arguments>
  [[gnu::noinline]] CUresult time_launch(const api::Entry<CUresult(Arguments...)>& real,
                                         Arguments... arguments) {
    const Nanos start = platform::monotonic_time();
    const CUresult result = real(arguments...);
    if (result != CUDA_SUCCESS) return result;
    return full_queues_.after_launch(thread_waits.launches, api::stream_of<F>(arguments...), start);
  }

  // Backstall's own threads add no work that takes long, and a callback must not be held up.
  template <class HandOver>
  [[gnu::noinline]] void hand_over(HandOver work) const {
    runtime::catch_all([&] {
      if (runtime::is_programs_own_call() && !runtime::inside_callback())
        work(environment_.process->sleepers);
    });
  }
  void before_work_in(CUstream stream) const {
    if (Sleepers::any_for_new_work())
      hand_over([this, stream](Sleepers& sleepers) { sleepers.hand_over_for(next(), stream); });
  }
  void before_change_of(CUevent event) const {
    if (Sleepers::any() && event != nullptr)
      hand_over([event](Sleepers& sleepers) { sleepers.hand_over_for(event); });
  }
  void before_other_call() const {
    if (Sleepers::any()) hand_over([](Sleepers& sleepers) { sleepers.hand_over_all(); });
  }

  template <class Before, class Real>
  [[gnu::noinline]] CUresult sleep_and_wait(ThreadWaits& thread, const Before& before,
                                            const Real& real) const {
    SleepingWait sleeping(environment_, thread);
    before(sleeping);
    return sleeping.after(real());
  }
  // `before` gets the SleepingWait, unless such waits have all been short.
  template <class Before, class Real>
  CUresult wait(const Before& before, const Real& real) const {
    ThreadWaits& thread = thread_waits;
    policies::ShortWaitStreak& streak = thread.streak();
    const Nanos start = platform::monotonic_time();
    CUresult result = CUDA_SUCCESS;
    if (streak.is_long_enough()) {
      thread.signature = 0;
      result = real();
    } else {
      result = sleep_and_wait(thread, before, real);
    }
    const Nanos end = platform::monotonic_time();
    streak.add(start, end);
    if (end - start >= policies::kMinSleepableWait) thread.end_of_long_wait = end;
    return result;
  }
  template <class Real>
  CUresult wait_for(const Awaited& awaited, const Real& real) const {
    return wait([&](SleepingWait& sleeping) { sleeping.before_wait(awaited); }, real);
  }
  template <class Real>
  CUresult make_copy(const api::Copy& copy, const Real& real) const {
    return wait([&](SleepingWait& sleeping) { sleeping.before_copy(copy); }, real);
  }

  CUresult synchronize_stream(CUstream stream) const {
    return wait_for(
        {.kind = Awaited::Kind::kStream, .stream = api::stream_of<Function::cuStreamSynchronize>(stream)},
        [&] { return next().cuStreamSynchronize(stream); });
  }
  CUresult synchronize_event(CUevent event) const {
    return wait_for({.kind = Awaited::Kind::kEvent, .event = event},
                    [&] { return next().cuEventSynchronize(event); });
  }
  CUresult synchronize_current_context() const {
    return wait_for({.kind = Awaited::Kind::kContext}, [&] { return next().cuCtxSynchronize(); });
  }
  CUresult synchronize_context(CUcontext context) const {
    return wait_for({.kind = Awaited::Kind::kContext, .context = context},
                    [&] { return next().cuCtxSynchronize_v2(context); });
  }
  CUresult free_memory(CUdeviceptr address) const {
    const auto real = [&] { return next().cuMemFree_v2(address); };
    // After a wait with no work since, a free is unlikely to wait again.
    if (thread_waits.signature == 0) return real();
    return wait([&](SleepingWait& sleeping) { sleeping.before_free(address); }, real);
  }

  // The driver has no query for an event's flags. An event that ended with its context is forgotten when its
  // handle is used again.
  void note_event(CUevent event, bool is_blocking) const {
    if (!is_blocking && (!environment_.process.exists() || !environment_.process->has_blocking_events))
      return;
    runtime::catch_all([&] {
      ProcessWaits& known = *environment_.process;
      const std::lock_guard lock(known.mutex);
      if (is_blocking) {
        known.blocking_events.insert(event);
      } else {
        known.blocking_events.erase(event);
      }
      known.has_blocking_events = !known.blocking_events.empty();
    });
  }
  CUresult create_event(CUevent* event, unsigned flags) const {
    const CUresult result = next().cuEventCreate(event, flags);
    if (result == CUDA_SUCCESS) note_event(*event, (flags & CU_EVENT_BLOCKING_SYNC) != 0);
    return result;
  }
  CUresult destroy_event(CUevent event) const {
    before_change_of(event);
    note_event(event, /*is_blocking=*/false);
    return next().cuEventDestroy_v2(event);
  }

  SleepingWait::Environment environment_;
  FullQueueThrottle full_queues_;
};

}  // namespace

void push_waits_layer(api::LayerStack& stack, DriverState& state, bool forced) {
  stack.push<WaitsLayer>(state, forced);
}

}  // namespace backstall::cuda::fixes
