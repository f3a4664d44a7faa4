#include "backends/opencl/tracking/unseen_calls.hpp"

#include <algorithm>
#include <atomic>

#include "platform/loaded_image.hpp"
#include "platform/modules.hpp"
#include "runtime/runtime.hpp"
#include "settings/debug_log.hpp"
#include "settings/settings.hpp"

namespace backstall::opencl {
namespace {

std::atomic<bool> calls_may_go_unseen{false};
std::atomic<std::uint64_t> loads_at_last_look{0};

// A Python wheel renames its copy, to something like libOpenCL-1a2b3c4d.so.1.0.0.
bool is_a_real_loader(const platform::LoadedImage& image) {
  const auto names_a_loader = [](std::string_view name) { return name.starts_with("libOpenCL"); };
  return std::ranges::any_of(image.dynamic_texts(DT_SONAME), names_a_loader) &&
         !is_in_backstalls_folder(image.path());
}

}  // namespace

bool has_unseen_calls() { return calls_may_go_unseen.load(std::memory_order_relaxed); }

bool look_for_unseen_calls() {
  const std::uint64_t loads = platform::module_changes().loads;
  if (has_unseen_calls() || loads == loads_at_last_look) return has_unseen_calls();
  int loaders = 0;
  bool looked = false;
  runtime::catch_all([&] {
    looked = platform::for_each_image([&](const auto& image) { loaders += is_a_real_loader(image) ? 1 : 0; });
  });
  if (loaders > 1) note_unseen_calls("the process has a second OpenCL loader");
  if (looked) loads_at_last_look = loads;
  return has_unseen_calls() || !looked;
}

void note_unseen_calls(const char* reason) {
  if (!calls_may_go_unseen.exchange(true))
    runtime::catch_all([&] { log_line({"calls may go unseen, as ", reason}); });
}

}  // namespace backstall::opencl
