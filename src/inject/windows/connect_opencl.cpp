#include "inject/windows/connect_opencl.hpp"

#include <algorithm>
#include <atomic>
#include <string>
#include <string_view>

#include "backends/opencl/api/entry_points.hpp"
#include "backends/opencl/tracking/unseen_calls.hpp"
#include "inject/attach.hpp"
#include "platform/clock.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::inject {
namespace {

enum class StackState { kAbsent, kBeingBuilt, kBuilt, kNotWanted };

// The first loader to be called gets the process's one layer stack.
std::atomic<const platform::Library*> first_loader{nullptr};
std::atomic<const platform::Library*> loader_behind{nullptr};
std::atomic<StackState> stack_state{StackState::kAbsent};

// A Python wheel renames its copy, to something like OpenCL-1a2b3c4d.dll.
bool is_loader_name(std::string_view file) {
  return file == "opencl.dll" || (file.starts_with("opencl-") && file.ends_with(".dll"));
}

StackState build_stack_once(const platform::HookedFunction& function) {
  if (stack_state == StackState::kAbsent) {
    // Both need the loader's lock, so they come before other threads have to wait.
    const opencl::api::Table driver = opencl::api::table_of(function.library);
    const std::string path = platform::library_containing(function.real);
    if (auto absent = StackState::kAbsent;
        stack_state.compare_exchange_strong(absent, StackState::kBeingBuilt)) {
      const bool is_built = attach(driver, {Way::kShim, path, function.can_be_bypassed}) != nullptr;
      stack_state = is_built ? StackState::kBuilt : StackState::kNotWanted;
    }
  }
  // This thread may hold the loader's lock while the one that builds needs it, so the wait has a limit.
  const Nanos deadline = platform::monotonic_time() + 2 * kSecond;
  while (stack_state == StackState::kBeingBuilt && platform::monotonic_time() < deadline)
    platform::sleep_for(100 * kMicrosecond);
  return stack_state;
}

void* target_of(const platform::HookedFunction& function) {
  const platform::Library* first = nullptr;
  if (!first_loader.compare_exchange_strong(first, &function.library) && first != &function.library) {
    // One loader may be built on another, whose first call then comes from inside it.
    const platform::Library* behind = nullptr;
    if (!runtime::is_programs_own_call()) loader_behind.compare_exchange_strong(behind, &function.library);
    if (loader_behind != &function.library)
      opencl::note_unseen_calls("the process has a second OpenCL loader");
    return function.real;
  }
  const StackState state = build_stack_once(function);
  if (state == StackState::kNotWanted) return function.real;
  if (state == StackState::kBeingBuilt) {
    opencl::note_unseen_calls("a thread called the loader while Backstall was starting");
    return nullptr;
  }
  using namespace opencl::api;
  const auto index = std::ranges::find(kFunctions, function.name, &FunctionInfo::name) - kFunctions.begin();
  if (void* entry = entry_point(static_cast<Function>(index))) return entry;
  opencl::note_unseen_calls("the program calls a function that Backstall does not know");
  return function.real;
}

}  // namespace

platform::ExportHooks opencl_hooks() {
  return {.wants_library = is_loader_name,
          .wants_function = [](std::string_view name) { return name.starts_with("cl"); },
          .bind =
              [](const platform::HookedFunction& function) noexcept {
                void* target = function.real;
                if (layers_are_usable()) runtime::catch_all([&] { target = target_of(function); });
                return target;
              }};
}

}  // namespace backstall::inject
