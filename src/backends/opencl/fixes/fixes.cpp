#include "backends/opencl/fixes/fixes.hpp"

#include "backends/opencl/gl_sharing/sharing.hpp"
#include "backends/opencl/state/fence.hpp"
#include "backends/opencl/state/state_layer.hpp"
#include "backends/opencl/tracking/kernel_arguments.hpp"
#include "settings/settings.hpp"

namespace backstall::opencl::fixes {
namespace {

gl_sharing::Dependencies sharing_dependencies(runtime::ObjectTable& objects) {
  const auto kernel_arguments = [](cl_kernel kernel) {
    const KernelArguments arguments = arguments_of(kernel);
    return arguments.known ? std::optional(arguments.values) : std::nullopt;
  };
  const auto may_never_finish = [](cl_context context) {
    const std::lock_guard lock(ledger().mutex);
    const auto state = ledger().context(context);
    return !state || state->has_unknowable_work;
  };
  return {objects, kernel_arguments, flush_queues_of, may_never_finish};
}

}  // namespace

bool attach_state_to_events() {
  return settings().enabled(Fix::kSharing) || settings().enabled(Fix::kTransfers);
}

void install_fixes(api::LayerStack& stack, runtime::ObjectTable& objects) {
  api::Table& table = stack.top();
  // To the ledger and the other fixes, it is part of the driver.
  if (settings().enabled(Fix::kSharing)) gl_sharing::push_sharing_layer(stack, sharing_dependencies(objects));
  install_ledger(table);
  // From the driver up. What a higher fix does in the program's place gains from the lower ones.
  if (settings().enabled(Fix::kWaits)) install_waits(table);
  if (settings().enabled(Fix::kTransfers)) install_transfers(table);
  if (settings().enabled(Fix::kReleases)) install_releases(table);
  if (settings().enabled(Fix::kPool)) install_pool(table);
  if (settings().enabled(Fix::kSharing)) gl_sharing::push_wait_observer_layer(stack);
}

}  // namespace backstall::opencl::fixes
