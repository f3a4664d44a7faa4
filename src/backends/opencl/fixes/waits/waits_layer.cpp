#include "backends/opencl/fixes/waits/waits_layer.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "policies/short_waits.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

using api::Function;
using trace::Operation;

// A map is checked like the read that would fetch the same bytes.
template <Function F, class... Arguments>
std::optional<api::Transfer> geometry_of([[maybe_unused]] Arguments... arguments) {
  if constexpr (api::operation_of(F) == Operation::kTransfer) {
    return api::transfer_of<F>(arguments...);
  } else if constexpr (api::kHas<cl_mem, Arguments...>) {
    api::Transfer map{.to_device = (api::nth<3>(arguments...) & CL_MAP_READ) == 0};
    if constexpr (F == Function::clEnqueueMapBuffer) {
      map.origin = {api::nth<4>(arguments...), 0, 0};
      map.region = {api::nth<5>(arguments...), 1, 1};
    } else if (api::nth<4>(arguments...) != nullptr && api::nth<5>(arguments...) != nullptr) {
      map.form = api::Transfer::Form::kImage;
      std::copy_n(api::nth<4>(arguments...), 3, map.origin.begin());
      std::copy_n(api::nth<5>(arguments...), 3, map.region.begin());
    }
    return map;
  } else {
    return std::nullopt;
  }
}

constinit thread_local policies::ShortWaitStreak short_waits;

}  // namespace

// Spans one of the program's waits.
class WaitsLayer::WaitScope {
 public:
  explicit WaitScope(WaitsLayer& layer) : streak_(short_waits) { layer.yields_.note_wait(); }
  WaitScope(const WaitScope&) = delete;
  WaitScope& operator=(const WaitScope&) = delete;
  ~WaitScope() { streak_.add(start_, platform::monotonic_time()); }

  [[nodiscard]] bool is_expected_short() const { return streak_.is_long_enough(); }

 private:
  policies::ShortWaitStreak& streak_;
  Nanos start_ = platform::monotonic_time();
};

cl_int WaitsLayer::finish(cl_command_queue queue) {
  const WaitScope wait(*this);
  return wait.is_expected_short() ? next().clFinish(queue) : waits_.finish(queue);
}

cl_int WaitsLayer::wait_for_events(cl_uint count, const cl_event* events) {
  const WaitScope wait(*this);
  return wait.is_expected_short() ? next().clWaitForEvents(count, events)
                                  : waits_.wait_for_events(count, events);
}

template <Function F, class Result, class... Arguments>
Result WaitsLayer::call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  cl_command_queue queue = api::queue_of(arguments...);
  if constexpr (api::operation_of(F) == Operation::kLaunch) {
    const std::optional<FullQueueThrottle::LaunchStart> start = FullQueueThrottle::before_launch();
    const cl_int status = real(arguments...);
    if (start && status == CL_SUCCESS) full_queues_.after_launch(queue, *start);
    return status;
  } else {
    cl_mem memory = api::argument<cl_mem>(arguments...);
    if (!api::is_blocking<F>(arguments...)) return real(arguments...);
    const WaitScope wait(*this);
    std::optional<WriteTrial> trial;
    if (!wait.is_expected_short() && (memory != nullptr || !api::kHas<cl_mem, Arguments...>)) {
      runtime::catch_all([&] {
        waits_.sleep_before(
            {queue, api::list_of<cl_event>(arguments...), memory, geometry_of<F>(arguments...)}, trial);
      });
    }
    return real(arguments...);
  }
}

cl_int WaitsLayer::release_memory(cl_mem memory) {
  runtime::catch_all([&] { waits_.sleep_before_release(memory); });
  return next().clReleaseMemObject(memory);
}

bool WaitsLayer::handle_driver_yield(trace::FunctionId started_in) const {
  // Another API's driver gets its work from calls that this layer does not see, so nothing would wake its
  // threads.
  if (started_in != trace::kNoFunction && !api::owns(started_in)) return false;
  // A thread that started before Backstall could watch it has no `started_in`, but may be known by now.
  static thread_local const bool kServesOpenCl =
      api::owns(runtime::thread_info(runtime::this_thread_id()).started_in);
  yields_.yield_or_sleep(kServesOpenCl);
  return true;
}

WaitsLayer::WaitsLayer(api::Table& top, StateTracker& tracker, FixOptions options)
    : Layer(top),
      options_(std::move(options)),
      waits_(next(), tracker, options_),
      full_queues_(tracker, options_),
      yields_(tracker, options_) {
  api::intercept(top, *this);
  top.clFinish.bind<&WaitsLayer::finish>(*this);
  top.clWaitForEvents.bind<&WaitsLayer::wait_for_events>(*this);
  top.clReleaseMemObject.bind<&WaitsLayer::release_memory>(*this);
  tracker.add_reclaim_callback([this](cl_context context, ReclaimReason reason) {
    // A marker holds no memory, but it holds references to its queue and its context.
    const bool references_matter = reason == ReclaimReason::kReferencesQueried ||
                                   reason == ReclaimReason::kQueueEnds ||
                                   reason == ReclaimReason::kContextEnds;
    return references_matter && full_queues_.release_markers(context);
  });
}

}  // namespace backstall::opencl::fixes
