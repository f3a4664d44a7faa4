// The fix `pool`: memory objects that are dropped and made again are reused.

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/fixes/fixes.hpp"
#include "backends/opencl/fixes/pool/allocation_key.hpp"
#include "backends/opencl/fixes/pool/zero_fill.hpp"
#include "backends/opencl/tracking/unseen_calls.hpp"
#include "runtime/fix_status.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {
namespace {

using api::Function;

struct Pool {
  static inline api::Table next;

  static constexpr bool wraps(Function function) {
    return api::operation_of(function) == trace::Operation::kAllocate;
  }

  template <Function F, class Result, class... Arguments>
  static Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments);
};

runtime::FixStatus& status() { return runtime::status_of(Fix::kPool); }
FreeList& free_list() { return runtime::per_process<FreeList>(); }

// Once there is one, nothing more is kept or reused.
std::atomic<const char*> reason_to_stop{nullptr};

bool stop_pooling(const char* reason) {
  reason_to_stop = reason;
  return status().skip(reason);
}

bool may_pool() {
  const char* reason = reason_to_pass_through();
  if (reason == nullptr) reason = reason_to_stop;
  return reason == nullptr || status().skip(reason);
}

// Our release comes later than the program's did, so it could wait for work that the program's would not
// have. That work may in turn be waiting for the host.
bool can_be_released(const PooledObject& shelved) {
  const DeviceState& device = *shelved.device;
  if (cl_event fill = shelved.unfinished_fill.event.get();
      fill != nullptr && device.releases_block != Verdict::kNo)
    return api::has_ended(driver, fill);
  if (device.releases_block != Verdict::kYes || device.releases_wait_for_context != Verdict::kYes)
    return true;
  Fence later_work = Fence::behind_all_work(*shelved.context);
  const Nanos patience = reason_to_stop != nullptr ? kMillisecond : kLongestOwnWait;
  return later_work.sleep_until_passed({.give_up_after = patience}) || !later_work.is_valid() ||
         stop_pooling("queued work did not end, and a release would have waited for it");
}

// Keeping the memory is a lesser harm than a hang.
bool really_release(PooledObject shelved) {
  const bool released = can_be_released(shelved);
  if (released) {
    Pool::next.clReleaseMemObject(shelved.memory);
  } else {
    free_list().put(std::move(shelved));
  }
  return released;
}

bool really_release(std::vector<PooledObject> objects) {
  bool any = false;
  for (PooledObject& shelved : objects) any = really_release(std::move(shelved)) || any;
  return any;
}

bool is_idle(PooledObject& shelved) {
  constexpr Nanos kBriefly = 30 * kMicrosecond;
  // Where a release would have waited for the uses, so may we. Elsewhere a new object is quicker.
  const bool may_wait = shelved.device->releases_block == Verdict::kYes;
  if (!shelved.uses.sleep_until_passed({.give_up_after = may_wait ? kLongestOwnWait : kBriefly}))
    return status().skip("queued work was still using the object");
  // On a busy device the program would wait for the fill, and that for the program's own work.
  return Fence::behind_all_work(*shelved.context).sleep_until_passed({.give_up_after = kBriefly}) ||
         status().skip("the device had work that the zero fill would have waited for");
}

// The last defence against a way to the driver that we know nothing of.
bool has_no_other_holder(const PooledObject& shelved) {
  const auto only_ours = [&] {
    return api::info<cl_uint>(driver.clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT, shelved.memory) == 1;
  };
  // PoCL drops a command's reference a moment after the command has ended.
  return policies::sleep_until({.give_up_after = 200 * kMillisecond}, only_ours).ended ||
         stop_pooling("the driver counts a reference to a released object that Backstall did not see");
}

cl_mem reuse(const AllocationKey& key) {
  std::optional<PooledObject> shelved = may_pool() ? free_list().take(key) : std::nullopt;
  if (!shelved) return nullptr;
  if (is_idle(*shelved) && has_no_other_holder(*shelved) &&
      (zero(*shelved) || stop_pooling("a zero fill failed, or did not end in time"))) {
    status().count_action();
    return shelved->memory;
  }
  really_release(std::move(*shelved));
  return nullptr;
}

std::uint64_t live_bytes() {
  const std::lock_guard lock(ledger().mutex);
  return ledger().live_bytes;
}

template <Function F, class Result, class... Arguments>
Result Pool::call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  if constexpr (!std::is_same_v<Result, cl_mem>) {
    runtime::catch_all([] { really_release(free_list().take_all(nullptr)); });
    return real(arguments...);
  } else {
    std::optional<AllocationKey> key;
    cl_mem memory = nullptr;
    runtime::catch_all([&] {
      key = allocation_key_of<F>(arguments...);
      if (key) memory = reuse(*key);
      if (memory != nullptr || F == Function::clCreateSubBuffer || runtime::inside_callback()) return;
      const bool is_over = reason_to_stop != nullptr || look_for_unseen_calls();
      really_release(is_over ? free_list().take_all(nullptr)
                             : free_list().make_room(live_bytes(), max_bytes_of<F>(arguments...)));
    });
    if (memory == nullptr) {
      memory = real(arguments...);
    } else if (cl_int* error = api::argument<cl_int*>(arguments...)) {
      *error = CL_SUCCESS;
    }
    runtime::catch_all([&] {
      if (memory != nullptr && key) free_list().lend(memory, *key);
      free_list().note_live_bytes(live_bytes());
    });
    return memory;
  }
}

bool shelve(cl_mem memory) {
  std::vector<PinnedQueue> busy;
  PooledObject shelved{.memory = memory};
  {
    const std::lock_guard lock(ledger().mutex);
    const MemoryState* book = ledger().memory(memory);
    if (book != nullptr && book->references > 1) return false;
    const std::optional<AllocationKey> key = free_list().take_back(memory);
    // An object that was never used has cost the driver next to nothing.
    if (book == nullptr || !key || book->last_uses.empty()) return false;
    if (!book->may_outlive_its_release())
      return status().skip("the object has a callback, a view or a mapping");
    if (book->context->closed || book->context->has_unknowable_work || ledger().has_untracked_uses) {
      return status().skip("the program may use objects where Backstall cannot see it");
    }
    busy.reserve(book->last_uses.size());
    for (const Use& use : book->last_uses) {
      if (!use.pending()) continue;
      if (use.queue->references == 0) return status().skip("the object's queue is gone");
      // A marker that ends early would cost a result here, and drivers' out-of-order queues are little used.
      if (!use.queue->in_order) return status().skip("an out-of-order queue may still be using the object");
      busy.emplace_back(use.queue);
    }
    shelved.key = *key;
    shelved.shape = book->shape;
    shelved.context = book->context;
    shelved.device = book->last_uses.front().queue->device;
  }
  if (!may_pool()) return false;
  shelved.uses = Fence(busy);
  if (!shelved.uses.is_valid()) return false;
  free_list().put(std::move(shelved));
  return true;
}

cl_int release_memory(cl_mem memory) {
  bool shelved = false;
  runtime::catch_all([&] { shelved = shelve(memory); });
  return shelved ? CL_SUCCESS : Pool::next.clReleaseMemObject(memory);
}

bool give_back(cl_context context, ReclaimReason occasion) {
  if (occasion == ReclaimReason::kFirstUse ||
      (runtime::inside_callback() && occasion != ReclaimReason::kContextEnds))
    return false;
  const bool had_objects =
      really_release(free_list().take_all(occasion == ReclaimReason::kOutOfMemory ? nullptr : context));
  const bool references_matter = context != nullptr && (occasion == ReclaimReason::kReferencesCounted ||
                                                        occasion == ReclaimReason::kContextEnds);
  return (references_matter && drop_zeroing_queue(context)) || had_objects;
}

}  // namespace

void install_pool(api::Table& table) {
  api::wrap<Pool>(table);
  table.clReleaseMemObject = release_memory;
  add_reclaim_callback(give_back);
}

}  // namespace backstall::opencl::fixes
