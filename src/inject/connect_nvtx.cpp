// What NVTX calls in the tool that the launcher has named to it.

#include "backends/nvtx/tool.hpp"
#include "inject/attach.hpp"
#include "platform/caller_state.hpp"
#include "settings/settings.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    backstall::nvtx::GetExportTable get_export_table) noexcept {
  const backstall::platform::SavedErrorState saved;
  backstall::inject::init_once();
  return backstall::settings().records() && backstall::nvtx::attach_tool(get_export_table) ? 1 : 0;
}
