#include "backends/opencl/fixes/fixes.hpp"

#include "backends/opencl/gl_sharing/link.hpp"
#include "backends/opencl/state/link.hpp"
#include "settings/settings.hpp"

namespace backstall::opencl::fixes {

bool attach_state_to_events() {
  return settings().enabled(Fix::kSharing) || settings().enabled(Fix::kTransfers);
}

void install_fixes(api::LayerStack& stack, [[maybe_unused]] runtime::ObjectTable& objects) {
  api::Table& table = stack.top();
  // To the ledger and the other fixes, it is part of the driver.
  if (settings().enabled(Fix::kSharing)) gl_sharing::install_sharing(table);
  install_ledger(table);
  // From the driver up. What a higher fix does in the program's place gains from the lower ones.
  if (settings().enabled(Fix::kWaits)) install_waits(table);
  if (settings().enabled(Fix::kTransfers)) install_transfers(table);
  if (settings().enabled(Fix::kReleases)) install_releases(table);
  if (settings().enabled(Fix::kPool)) install_pool(table);
  if (settings().enabled(Fix::kSharing)) gl_sharing::watch_waits_for_sharing(table);
}

}  // namespace backstall::opencl::fixes
