// The fix `releases`: hold a release that would block, and make it once the work has ended.

#include <algorithm>

#include "backends/opencl/fixes/fixes.hpp"
#include "backends/opencl/state/fence.hpp"
#include "backends/opencl/state/release_trial.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

using api::Function;
using trace::Operation;

// The objects of one context that the program has released and we have not.
struct Held {
  std::shared_ptr<ContextState> context;
  DeviceState* device = nullptr;
  std::vector<cl_mem> objects;
  std::uint64_t bytes = 0;
  Fence work_at_release;  // What the program's own release would have waited for.
};

struct Holdings {
  std::mutex mutex;
  std::vector<Held> held;
  std::atomic<bool> any{false};
  // Time that allocations waited for work which was enqueued after the release.
  std::atomic<Nanos> lost{0};
};

runtime::FixStatus& status() { return runtime::status_of(Fix::kReleases); }

// Taken out of the list, so that no lock is held while the driver is called. Null takes all.
std::vector<Held> take(cl_context context) {
  auto& holdings = runtime::per_process<Holdings>();
  std::vector<Held> taken;
  if (!holdings.any) return taken;
  const std::lock_guard lock(holdings.mutex);
  for (Held& held : holdings.held) {
    if (context == nullptr || held.context->handle == context) taken.push_back(std::move(held));
  }
  std::erase_if(holdings.held, [](const Held& held) { return !held.context; });
  holdings.any = !holdings.held.empty();
  return taken;
}

void keep(Held held) {
  auto& holdings = runtime::per_process<Holdings>();
  const std::lock_guard lock(holdings.mutex);
  holdings.held.push_back(std::move(held));
  holdings.any = true;
  std::uint64_t bytes = 0;
  for (const Held& each : holdings.held) bytes += each.bytes;
  runtime::raise_to(status().peak_device_bytes, bytes);
}

struct Releases {
  static inline api::Table next;

  static constexpr bool wraps(Function function) {
    const Operation operation = api::operation_of(function);
    return (operation == Operation::kAllocate && function != Function::clCreateSubBuffer) ||
           operation == Operation::kWait || api::can_block(operation);
  }

  template <Function F, class Result, class... Arguments>
  static Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments);
};

void release_all(const Held& held) {
  for (cl_mem memory : held.objects) Releases::next.clReleaseMemObject(memory);
}

bool waits_for_whole_context(const Held& held) {
  return held.device->releases_block == Verdict::kYes &&
         held.device->releases_wait_for_context != Verdict::kNo;
}

// Whether or not the work has ended.
bool drain(cl_context context) {
  std::vector<Held> taken = take(context);
  for (Held& held : taken) {
    if (held.device->releases_block == Verdict::kYes)
      held.work_at_release.sleep_until_passed({.give_up_after = kLongestOwnWait});
    if (waits_for_whole_context(held)) {
      const Nanos start = platform::monotonic_time();
      Fence later_work = Fence::behind_all_work(*held.context);
      // The later work may be waiting for something that the program has yet to do. Keeping the memory is the
      // lesser harm.
      const bool stuck =
          !later_work.sleep_until_passed({.give_up_after = kLongestOwnWait}) && later_work.is_valid();
      if (const Nanos waited = platform::monotonic_time() - start; waited > kMillisecond)
        runtime::per_process<Holdings>().lost += waited;
      if (stuck && !held.context->closed) {
        keep(std::move(held));
        continue;
      }
    }
    release_all(held);
  }
  return !taken.empty();
}

// Only what can go without blocking.
void drain_if_idle() {
  for (Held& held : take(nullptr)) {
    const bool idle =
        held.work_at_release.passed() &&
        (!waits_for_whole_context(held) ||
         Fence::behind_all_work(*held.context).sleep_until_passed({.give_up_after = 30 * kMicrosecond}));
    if (idle) {
      release_all(held);
    } else {
      keep(std::move(held));
    }
  }
}

bool give_back(cl_context context, ReclaimReason occasion) {
  if (runtime::inside_callback() && occasion != ReclaimReason::kContextEnds) return false;
  return drain(occasion == ReclaimReason::kOutOfMemory ? nullptr : context);
}

template <Function F, class Result, class... Arguments>
Result Releases::call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  const auto holds_any = [] {
    return runtime::exists_in_process<Holdings>() && runtime::per_process<Holdings>().any &&
           !runtime::inside_callback();
  };
  if constexpr (api::operation_of(F) == Operation::kAllocate) {
    // Contexts share the device's memory.
    if (holds_any()) runtime::catch_all([] { drain(nullptr); });
    return real(arguments...);
  } else {
    const Result result = real(arguments...);
    if ((api::operation_of(F) == Operation::kWait || api::is_blocking<F>(arguments...)) && holds_any())
      runtime::catch_all(drain_if_idle);
    return result;
  }
}

// With the ledger locked.
bool should_hold(const MemoryState& memory, const ReleaseOutlook& outlook) {
  constexpr Nanos kMaxLost = 20 * kMillisecond;
  if (!outlook.uses_pending && !outlook.would_block()) return false;
  if (!memory.may_outlive_its_release())
    return status().skip("the object has a callback, a view or a host pointer");
  if (memory.context->closed || memory.context->has_unknowable_work || ledger().has_untracked_uses) {
    return status().skip("the program has work whose end Backstall cannot foresee");
  }
  if (settings().forced(Fix::kReleases)) return true;
  if (runtime::per_process<Holdings>().lost > kMaxLost)
    return status().skip("holding releases made allocations wait longer");
  return outlook.would_block() || status().skip("no release was seen to block");
}

bool hold(cl_mem memory) {
  if (const char* reason = reason_to_pass_through()) return status().skip(reason);
  Held held;
  {
    const std::lock_guard lock(ledger().mutex);
    const MemoryState* book = ledger().memory(memory);
    if (book == nullptr || book->references > 1) return false;
    const ReleaseOutlook outlook(*book);
    if (!should_hold(*book, outlook)) return false;
    held = {book->context, outlook.device, {memory}, book->bytes, {}};
  }
  held.work_at_release = Fence::behind_all_work(*held.context);
  if (held.work_at_release.passed() || !held.work_at_release.is_valid()) return false;
  // The newest fence stands for the older ones.
  for (Held& older : take(held.context->handle)) {
    // The shorter list is the one to copy, or a long series of releases would take quadratic time.
    if (older.objects.size() > held.objects.size()) held.objects.swap(older.objects);
    held.objects.insert(held.objects.end(), older.objects.begin(), older.objects.end());
    held.bytes += older.bytes;
  }
  keep(std::move(held));
  status().count_action();
  return true;
}

cl_int release_memory(cl_mem memory) {
  bool held = false;
  runtime::catch_all([&] { held = hold(memory); });
  return held ? CL_SUCCESS : Releases::next.clReleaseMemObject(memory);
}

}  // namespace

void install_releases(api::Table& table) {
  api::wrap<Releases>(table);
  table.clReleaseMemObject = release_memory;
  add_reclaim_callback(give_back);
}

}  // namespace backstall::opencl::fixes
