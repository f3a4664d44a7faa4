#include "inject/entry/chain.hpp"

#include "inject/channels/link.hpp"
#include "inject/debug_log.hpp"
#include "inject/fix_status.hpp"
#include "inject/fixes/fixes.hpp"
#include "inject/fixes/gl_waits/link.hpp"
#include "inject/gl/chain.hpp"
#include "inject/guard.hpp"
#include "inject/guest.hpp"
#include "inject/kernel_arguments.hpp"
#include "inject/record/collector.hpp"
#include "inject/record/gl/link.hpp"
#include "inject/record/recorder.hpp"
#include "inject/record/samples.hpp"
#include "inject/settings.hpp"
#include "inject/threads.hpp"
#include "inject/unseen_calls.hpp"
#include "os/fork_gate.hpp"
#include "os/private_descriptors.hpp"
#include "os/stack.hpp"
#include "os/valgrind.hpp"

namespace backstall::inject {
namespace {

// The loader that the chain is in front of.
std::atomic<const std::string*> chained_loader{nullptr};

void start_afresh_in_child() {
  os::forget_descriptor_helper();
  forget_parent_state();
  forget_own_thread();
  gl::forget_current_context();
  record::forget_parent_recording();
}

// False if there is a chain already.
bool claim_chain(std::string_view loader) {
  auto own = std::make_unique<std::string>(loader);
  const std::string* other = nullptr;
  if (chained_loader.compare_exchange_strong(other, own.get())) return own.release() != nullptr;
  if (*other != loader) note_unseen_calls("the process has a second OpenCL loader");
  return false;
}

[[gnu::destructor]] void shut_down() {
  stop_own_threads();
  catch_all(log_fix_totals);
}

}  // namespace

void init_once() noexcept {
  static std::atomic<bool> initialised{false};
  if (initialised.exchange(true)) return;
  os::avoid_programs_descriptors();
  catch_all([] {
    // Our private unwinder must have run once before the program's exceptions can pass through our frames.
    os::StackWalk::from(__builtin_frame_address(0));
    os::add_valgrind_suppressions("valgrind.supp");
    os::guard_forks();
    os::on_fork_in_child(start_afresh_in_child);
    // As a rule this is the main thread, and our threads can then run for as long as it does.
    watch_this_thread();
    log_line({"Backstall is in this process, ", settings().summary()});
    if (!settings().records()) return;
    set_thread_exit_handler(record::sample_own_thread);
    set_error_handler(record::record_error);
  });
}

api::Table attach(const api::Table& driver, const Entrance& entrance) noexcept {
  api::Table top = driver;
  const bool built = catch_all([&] {
    const bool records = settings().records();
    if ((!records && !settings().any_fix()) || !claim_chain(entrance.loader)) return;
    log_line({entrance.way == Way::kLayer ? "OpenCL: a layer of " : "OpenCL: in front of ", entrance.loader});
    if (entrance.can_be_bypassed) note_unseen_calls("the loader can be called past Backstall");
    install_guard(top);
    if (records && settings().channels) channels::install_channel_counting(top);
    install_kernel_arguments(top);
    if (settings().any_fix()) fixes::install_fixes(top);
    if (records) record::install_recorder(top, entrance.way == Way::kLayer);
  });
  return built ? top : driver;
}

bool attach_gl() noexcept {
  bool watches = false;
  catch_all([&] {
    if (!settings().concerns_gl()) return;
    const bool records = settings().records();
    if (records) record::install_gl_recorder();
    gl::set_links(records ? record::record_gl_call : nullptr,
                  settings().enabled(Fix::kWaits) ? fixes::sleep_in_gl_waits : nullptr);
    watches = true;
  });
  return watches;
}

void detach() noexcept { record::stop_collector(); }

}  // namespace backstall::inject
