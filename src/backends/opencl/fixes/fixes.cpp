#include "backends/opencl/fixes/fixes.hpp"

#include <span>

#include "backends/opencl/fixes/pool/pool_layer.hpp"
#include "backends/opencl/fixes/releases/releases_layer.hpp"
#include "backends/opencl/fixes/timer/timer_layer.hpp"
#include "backends/opencl/fixes/transfers/transfers_layer.hpp"
#include "backends/opencl/fixes/waits/waits_layer.hpp"
#include "backends/opencl/launch/environment.hpp"
#include "backends/opencl/state/state_layer.hpp"
#include "backends/opencl/tracking/unseen_calls.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"
#include "settings/settings.hpp"
#if BACKSTALL_GL_SHARING
#include "backends/opencl/gl_sharing/sharing.hpp"
#endif

namespace backstall::opencl::fixes {
namespace {

// Null if the fix is off.
template <class FixLayer>
FixLayer* push_if_enabled(Fix fix, api::LayerStack& stack, StateTracker& tracker) {
  if (!settings().enabled(fix)) return nullptr;
  const auto status = [fix]() -> runtime::FixStatus& { return runtime::status_of(fix); };
  return &stack.push<FixLayer>(tracker, FixOptions{settings().forced(fix), status});
}

// From the driver up. The calls that a higher fix makes in the program's place gain from the lower fixes.
void push_state_and_fixes(api::LayerStack& stack, StateTracker& tracker) {
  const bool times_releases = settings().enabled(Fix::kWaits) || settings().enabled(Fix::kReleases);
  stack.push<StateLayer>(
      tracker, StateLayer::Options{cached_calibration, launch::user_layers(settings()), times_releases});

  // They are static because the runtime's hooks are plain functions.
  static const auto* const kWaits = push_if_enabled<WaitsLayer>(Fix::kWaits, stack, tracker);
  static auto* const kTransfers = push_if_enabled<TransfersLayer>(Fix::kTransfers, stack, tracker);
  push_if_enabled<ReleasesLayer>(Fix::kReleases, stack, tracker);
  push_if_enabled<PoolLayer>(Fix::kPool, stack, tracker);
  static auto* const kTimer = push_if_enabled<TimerLayer>(Fix::kTimer, stack, tracker);

  if (kWaits != nullptr)
    runtime::set_driver_yield_handler(
        [](trace::FunctionId started_in) { return kWaits->handle_driver_yield(started_in); });
  if (kTransfers != nullptr) runtime::add_own_threads_stop([] { kTransfers->stop_threads(); });
  if (kTimer != nullptr) runtime::add_own_threads_stop([] { kTimer->stop_thread(); });
}

#if BACKSTALL_GL_SHARING
// This is the only use of gl_sharing/. The fix `sharing` has a layer below all others, which they treat as a
// part of the driver, and one above them.
void push_with_sharing(api::LayerStack& stack, StateTracker& tracker) {
  gl_sharing::push_sharing_layer(
      stack, {tracker.objects(), [&tracker](cl_kernel kernel) { return tracker.arguments_of(kernel); },
              [&tracker](std::span<const cl_event> events) { tracker.flush_queues_of(events); },
              [&tracker](cl_context context) { return tracker.has_unpredictable_work(context); }});
  push_state_and_fixes(stack, tracker);
  gl_sharing::push_wait_observer_layer(stack);
}
#endif

}  // namespace

bool attach_state_to_events() {
  return settings().enabled(Fix::kSharing) || settings().enabled(Fix::kTransfers);
}

void install_fixes(api::LayerStack& stack, runtime::ObjectTable& objects,
                   KernelArgumentsLayer& kernel_arguments) {
  const auto arguments_of = [&kernel_arguments](cl_kernel kernel) {
    return kernel_arguments.arguments_of(kernel);
  };
  const bool others_need_arguments = settings().records() || settings().enabled(Fix::kSharing);
  const auto want_arguments = [&kernel_arguments, others_need_arguments](bool is_wanted) {
    kernel_arguments.set_wanted(is_wanted || others_need_arguments);
  };
  auto* tracker =
      new StateTracker({objects, arguments_of, has_unseen_calls, look_for_unseen_calls, want_arguments});
  runtime::keep_reachable(tracker);
#if BACKSTALL_GL_SHARING
  if (settings().enabled(Fix::kSharing)) return push_with_sharing(stack, *tracker);
#endif
  push_state_and_fixes(stack, *tracker);
}

}  // namespace backstall::opencl::fixes
