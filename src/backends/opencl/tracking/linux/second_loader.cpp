// Looks for a second OpenCL loader among the process's libraries, as calls through one go unseen.

#include <atomic>
#include <string_view>

#include "backends/opencl/tracking/unseen_calls.hpp"
#include "platform/injection.hpp"
#include "platform/modules.hpp"
#include "runtime/runtime.hpp"

namespace backstall::opencl {
namespace {

std::atomic<std::uint64_t> loads_at_last_look{0};

// A Python wheel renames its copy, to something like libOpenCL-1a2b3c4d.so.1.0.0.
bool is_a_real_loader(std::string_view own_name, std::string_view path) {
  return own_name.starts_with("libOpenCL") && !platform::belongs_to_backstall(path);
}

}  // namespace

bool look_for_unseen_calls() {
  const std::uint64_t loads = platform::module_changes().loads;
  if (has_unseen_calls() || loads == loads_at_last_look) return has_unseen_calls();
  int loaders = 0;
  bool looked = false;
  runtime::catch_all([&] {
    looked = platform::for_each_library([&](std::string_view own_name, std::string_view path) {
      loaders += is_a_real_loader(own_name, path) ? 1 : 0;
    });
  });
  if (loaders > 1) note_unseen_calls("the process has a second OpenCL loader");
  if (looked) loads_at_last_look = loads;
  return has_unseen_calls() || !looked;
}

}  // namespace backstall::opencl
