#include "inject/attach.hpp"

#include <atomic>
#include <memory>
#include <string>
#include <utility>

#include "backends/opencl/api/entry_points.hpp"
#include "backends/opencl/api/layer.hpp"
#include "backends/opencl/fixes/fixes.hpp"
#include "backends/opencl/objects/reference_counting_layer.hpp"
#include "backends/opencl/recording/recording_layer.hpp"
#include "backends/opencl/tracking/driver_call_tracker.hpp"
#include "backends/opencl/tracking/kernel_arguments_layer.hpp"
#include "backends/opencl/tracking/unseen_calls.hpp"
#include "backends/opengl/state/context_layer.hpp"
#include "inject/permanent.hpp"
#include "platform/exit.hpp"
#include "platform/fork.hpp"
#include "platform/injection.hpp"
#include "platform/process.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/recorder/recorder_thread.hpp"
#include "runtime/recorder/samples.hpp"
#include "runtime/recorder/thread_log.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"
#include "settings/debug_log.hpp"
#include "settings/settings.hpp"

#if BACKSTALL_FPGA
#include "backends/opencl/fpga/channel_counting.hpp"
#endif

namespace backstall::inject {
namespace {

// The path of the loader that the layer stack is in front of.
std::atomic<const std::string*> attached_loader{nullptr};

void start_afresh_in_child() {
  runtime::forget_parent_state();
  runtime::forget_own_thread();
  opengl::forget_current_context();
  runtime::forget_parent_recording();
}

// False if the process has a layer stack already.
bool claim_loader(std::string_view loader) {
  auto own = std::make_unique<std::string>(loader);
  const std::string* other = nullptr;
  if (attached_loader.compare_exchange_strong(other, own.get())) return own.release() != nullptr;
  if (*other != loader) opencl::note_unseen_calls("the process has a second OpenCL loader");
  return false;
}

// Builds the layers that the settings ask for, from the driver up, and returns the top of the stack.
const opencl::api::Table& build_opencl_layers(const opencl::api::Table& driver, Way way) {
  const bool records = settings().records();
  auto& stack = make_permanent<opencl::api::LayerStack>(driver);
  auto& objects = make_permanent<runtime::ObjectTable>();
  opencl::api::set_entry_point_table(stack.top());

  stack.push<opencl::DriverCallTracker>();
#if BACKSTALL_FPGA
  if (records && settings().channels) opencl::fpga::push_channel_counting_layer(stack);
#endif
  auto& kernel_arguments = stack.push<opencl::KernelArgumentsLayer>(objects);
  if (settings().any_fix()) opencl::fixes::install_fixes(stack, objects, kernel_arguments);
  const auto& reference_counting = stack.push<opencl::ReferenceCountingLayer>(
      kernel_arguments.next(), objects,
      opencl::ReferenceCountingLayer::Options{.counts_events =
                                                  records || opencl::fixes::attach_state_to_events()});
  if (!records) return stack.top();

  runtime::set_attached_as_layer(way == Way::kLayer);
  auto& collector =
      make_permanent<opencl::recording::TimingCollector>(stack.top(), reference_counting, objects);
  runtime::add_collector(collector);
  auto& forced_profiling = stack.push<opencl::recording::ForcedProfilingLayer>(
      objects, collector, [] { return runtime::ThreadLog::current() != nullptr; });
  stack.push<opencl::recording::RecordingLayer>(forced_profiling, objects, reference_counting,
                                                kernel_arguments, collector);
  return stack.top();
}

}  // namespace

void init_once() noexcept {
  static std::atomic<bool> initialised{false};
  if (initialised.exchange(true)) return;
  runtime::catch_all([] {
    platform::set_up_injected_process();
    platform::on_fork_in_child(start_afresh_in_child);
    // This is usually the main thread, and Backstall's own threads can then run for as long as it does.
    runtime::watch_this_thread();
    log_line({"Backstall is in this process, ", settings().summary()});
    if (!settings().records()) return;
    if (platform::may_change_user()) trace::ProcessFile::map_header_early(settings().spool);
    runtime::set_thread_exit_handler(runtime::sample_own_thread);
    runtime::set_error_handler(runtime::record_error);
  });
}

const opencl::api::Table* attach(const opencl::api::Table& driver, const AttachSite& site) noexcept {
  const opencl::api::Table* top = nullptr;
  runtime::catch_all([&] {
    if ((!settings().records() && !settings().any_fix()) || !claim_loader(site.loader)) return;
    log_line({site.way == Way::kLayer ? "OpenCL: a layer of " : "OpenCL: in front of ", site.loader});
    if (site.can_be_bypassed) opencl::note_unseen_calls("the loader can be called past Backstall");
    top = &build_opencl_layers(driver, site.way);
  });
  return top;
}

void detach() noexcept { runtime::shut_down_recorder(); }

bool layers_are_usable() noexcept {
  // Only the recorder knows which threads have made calls. The fixes also need threads of their own.
  return !platform::other_threads_were_killed() ||
         (!settings().any_fix() && runtime::ThreadLog::is_only_one());
}

void shut_down() noexcept {
  runtime::stop_own_threads();
  runtime::catch_all(runtime::log_fix_totals);
}

}  // namespace backstall::inject
