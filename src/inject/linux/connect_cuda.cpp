// What CUDA's shim calls. It puts the layers between the shim and the driver.

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "backends/cuda/api/layer.hpp"
#include "backends/cuda/fixes/transfers/transfers_layer.hpp"
#include "backends/cuda/fixes/waits/waits_layer.hpp"
#include "backends/cuda/hooks/hooks.hpp"
#include "backends/cuda/hooks/proc_address.hpp"
#include "backends/cuda/recording/recording_layer.hpp"
#include "backends/cuda/state/state_layer.hpp"
#include "inject/attach.hpp"
#include "inject/linux/exports.hpp"
#include "inject/linux/real_library.hpp"
#include "inject/permanent.hpp"
#include "platform/linux/launchers.hpp"
#include "platform/linux/relink.hpp"
#include "runtime/runtime.hpp"
#include "settings/debug_log.hpp"
#include "settings/settings.hpp"

namespace backstall::inject {
namespace {

using platform::Export;

// From the driver up. False if calls are to go straight to the driver.
bool build_cuda_layers(const platform::Library& driver) {
  const bool waits = settings().enabled(Fix::kWaits);
  const bool transfers = settings().enabled(Fix::kTransfers);
  if (!settings().records() && !waits && !transfers) return false;
  auto& stack = make_permanent<cuda::api::LayerStack>(cuda::api::table_of(driver));
  cuda::DriverState& state = stack.push<cuda::StateLayer>().state();
  const auto& bottom = make_permanent<cuda::api::Table>(stack.top());
  if (waits) cuda::fixes::push_waits_layer(stack, state, settings().forced(Fix::kWaits));
  if (transfers) cuda::fixes::push_transfers_layer(stack, state, settings().forced(Fix::kTransfers));
  if (settings().records()) cuda::recording::push_recording_layer(stack, state);
  cuda::set_hooked_tables(stack.top(), bottom);
  return true;
}

void* address_in(const std::vector<Export>& exports, std::string_view name) {
  const auto found = std::ranges::find(exports, name, &Export::name);
  return found != exports.end() ? found->address : nullptr;
}

// The shim depends on the driver that the launcher found, but a script may since have named another, such as
// that of a compatibility package. All that leads into the first must then lead into the second.
void replace_driver(const platform::Library& unwanted, const std::vector<Export>& wanted,
                    const std::vector<Export>& hooked) {
  std::vector<Export> moved = platform::exported_functions(unwanted.address());
  std::vector<platform::Redirection> imports;
  for (Export& function : moved) {
    function.address = address_in(wanted, function.name);
    if (function.address != nullptr && address_in(hooked, function.name) == nullptr)
      imports.push_back({function.name.c_str(), function.address});
  }
  platform::move_exports(unwanted.address(), moved);
  platform::redirect_imports(imports);
}

// Afterwards the shim lacks what the driver lacks, and whoever opens the driver by its path or asks it for a
// function gets the shim's.
void match_driver_exports(const void* shim, const platform::Library& driver, const std::vector<Export>& real,
                          std::vector<Export> hooked) {
  std::vector<Export> lacking;
  for (const Export& function : hooked) {
    if (void* address = address_in(real, function.name)) {
      cuda::replace_proc_address(address, function.address);
    } else {
      lacking.push_back({function.name, nullptr});
    }
  }
  platform::move_exports(shim, lacking);
  platform::move_exports(driver.address(), hooked);
}

CUresult lacking_cuda_function() { return CUDA_ERROR_NOT_SUPPORTED; }

void connect_cuda(std::span<const char* const> names, std::span<void*> targets) {
  const std::string shim = platform::library_containing(targets.data());
  platform::Library linked = platform::Library::already_loaded(
      std::filesystem::path(shim).replace_filename(platform::kRealFolderLink) / cuda::api::kDriverName);
  platform::Library driver = open_real_library(cuda::api::kDriverName, requester_of(cuda::api::kDriverName),
                                               shim, platform::Scope::kLocal)
                                 .library;
  if (!driver) std::swap(driver, linked);
  log_line({"CUDA: in front of ", platform::library_containing(driver.address())});

  // The calls go straight to the driver if anything below fails.
  const std::vector<Export> real = platform::exported_functions(driver.address());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (void* address = address_in(real, names[i])) targets[i] = address;
  }
  const std::vector<Export> hooked = platform::exported_functions(targets.data());
  if (linked && linked.native_handle() != driver.native_handle()) replace_driver(linked, real, hooked);

  const bool has_layers = build_cuda_layers(driver);
  for (std::size_t i = 0; has_layers && i < names.size(); ++i) {
    if (address_in(real, names[i]) == nullptr) continue;
    void* hook = cuda::hook_for(names[i]);
    targets[i] = hook != nullptr ? hook : cuda::proc_address_hook(names[i], targets[i]);
  }
  match_driver_exports(targets.data(), driver, real, hooked);
}

}  // namespace
}  // namespace backstall::inject

void backstall_connect_cuda(const char* const* names, void** targets, std::size_t count) noexcept {
  using namespace backstall;
  std::fill_n(targets, count, reinterpret_cast<void*>(inject::lacking_cuda_function));
  inject::init_once();
  runtime::catch_all([&] { inject::connect_cuda({names, count}, {targets, count}); });
}
