#include "backends/opencl/tracking/unseen_calls.hpp"

#include <atomic>

#include "runtime/runtime.hpp"
#include "settings/debug_log.hpp"

namespace backstall::opencl {
namespace {

std::atomic<bool> calls_may_go_unseen{false};

}  // namespace

bool has_unseen_calls() { return calls_may_go_unseen.load(std::memory_order_relaxed); }

void note_unseen_calls(const char* reason) {
  if (!calls_may_go_unseen.exchange(true))
    runtime::catch_all([&] { log_line({"calls may go unseen, as ", reason}); });
}

}  // namespace backstall::opencl
