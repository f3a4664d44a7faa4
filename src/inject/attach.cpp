#include "inject/attach.hpp"

#include "backends/opencl/api/entry_points.hpp"
#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/fixes/fixes.hpp"
#include "backends/opencl/fpga/link.hpp"
#include "backends/opencl/objects/reference_counting_layer.hpp"
#include "backends/opencl/recording/recording_layer.hpp"
#include "backends/opencl/tracking/driver_call_tracker.hpp"
#include "backends/opencl/tracking/kernel_arguments.hpp"
#include "backends/opencl/tracking/unseen_calls.hpp"
#include "backends/opengl/state/context_layer.hpp"
#include "platform/fork.hpp"
#include "platform/injection.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/recorder/recorder_thread.hpp"
#include "runtime/recorder/samples.hpp"
#include "runtime/recorder/thread_log.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"
#include "settings/debug_log.hpp"
#include "settings/settings.hpp"

namespace backstall::inject {
namespace {

// The loader that the chain is in front of.
std::atomic<const std::string*> chained_loader{nullptr};

void start_afresh_in_child() {
  runtime::forget_parent_state();
  runtime::forget_own_thread();
  opengl::forget_current_context();
  runtime::forget_parent_recording();
}

// False if there is a chain already.
bool claim_chain(std::string_view loader) {
  auto own = std::make_unique<std::string>(loader);
  const std::string* other = nullptr;
  if (chained_loader.compare_exchange_strong(other, own.get())) return own.release() != nullptr;
  if (*other != loader) opencl::note_unseen_calls("the process has a second OpenCL loader");
  return false;
}

[[gnu::destructor]] void shut_down() {
  runtime::stop_own_threads();
  runtime::catch_all(runtime::log_fix_totals);
}

}  // namespace

void init_once() noexcept {
  static std::atomic<bool> initialised{false};
  if (initialised.exchange(true)) return;
  runtime::catch_all([] {
    platform::set_up_injected_process();
    platform::on_fork_in_child(start_afresh_in_child);
    // As a rule this is the main thread, and our threads can then run for as long as it does.
    runtime::watch_this_thread();
    log_line({"Backstall is in this process, ", settings().summary()});
    if (!settings().records()) return;
    runtime::set_thread_exit_handler(runtime::sample_own_thread);
    runtime::set_error_handler(runtime::record_error);
  });
}

const opencl::api::Table* attach(const opencl::api::Table& driver, const Entrance& entrance) noexcept {
  opencl::api::LayerStack* stack = nullptr;
  const bool built = runtime::catch_all([&] {
    const bool records = settings().records();
    if ((!records && !settings().any_fix()) || !claim_chain(entrance.loader)) return;
    log_line({entrance.way == Way::kLayer ? "OpenCL: a layer of " : "OpenCL: in front of ", entrance.loader});
    if (entrance.can_be_bypassed) opencl::note_unseen_calls("the loader can be called past Backstall");
    stack = new opencl::api::LayerStack(driver);
    runtime::keep_reachable(stack);
    opencl::api::Table& top = stack->top();
    opencl::api::set_entry_point_table(top);
    opencl::install_guard(top);
    if (records && settings().channels) opencl::fpga::install_channel_counting(top);
    opencl::install_kernel_arguments(top);
    auto* objects = new runtime::ObjectTable;
    runtime::keep_reachable(objects);
    const opencl::api::Table below_fixes = top;
    if (settings().any_fix()) opencl::fixes::install_fixes(*stack, *objects);
    stack->push<opencl::ReferenceCountingLayer>(
        below_fixes, *objects,
        opencl::ReferenceCountingLayer::Options{
            .counts_events = records || opencl::fixes::attach_state_to_events(), .counts_kernels = records});
    if (records) opencl::recording::install_recorder(top, entrance.way == Way::kLayer);
  });
  return built && stack != nullptr ? &stack->top() : nullptr;
}

void detach() noexcept { runtime::shut_down_recorder(); }

}  // namespace backstall::inject
