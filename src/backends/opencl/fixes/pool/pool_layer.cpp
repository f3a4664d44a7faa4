#include "backends/opencl/fixes/pool/pool_layer.hpp"

#include <type_traits>
#include <utility>

#include "backends/opencl/api/info.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl::fixes {

bool PoolLayer::stop_pooling(const char* reason) {
  reason_to_stop_ = reason;
  return options_.status().skip(reason);
}

bool PoolLayer::may_pool() {
  const char* reason = tracker_.reason_to_pass_through();
  if (reason == nullptr) reason = reason_to_stop_;
  return reason == nullptr || options_.status().skip(reason);
}

void PoolLayer::put(PooledObject object) {
  runtime::raise_to(options_.status().peak_device_bytes, free_list_->put(std::move(object)));
}

// The pool's release comes later than the program's did, so it could wait for work that the program's release
// would not have waited for. That work may in turn be waiting for the host.
bool PoolLayer::can_be_released(const PooledObject& object) {
  const policies::ReleaseBehavior& releases = object.device->releases;
  if (cl_event fill = object.unfinished_fill.event.get();
      fill != nullptr && releases.blocks() != Verdict::kNo)
    return api::has_ended(tracker_.driver(), fill);
  if (releases.blocks() != Verdict::kYes || releases.waits_for_context() != Verdict::kYes) return true;
  Fence later_work = Fence::behind_all_work(tracker_, *object.context);
  const Nanos limit = reason_to_stop_ != nullptr ? kMillisecond : policies::kMaxOwnWait;
  return later_work.sleep_until_passed({.give_up_after = limit}) || !later_work.is_valid() ||
         stop_pooling("queued work did not end, and a release would have waited for it");
}

// If the release might hang, the object goes back into the pool, as keeping the memory does less harm.
bool PoolLayer::release_in_driver(PooledObject object) {
  const bool released = can_be_released(object);
  if (released) {
    next().clReleaseMemObject(object.memory);
  } else {
    put(std::move(object));
  }
  return released;
}

bool PoolLayer::release_in_driver(std::vector<PooledObject> objects) {
  bool any = false;
  for (PooledObject& object : objects) any = release_in_driver(std::move(object)) || any;
  return any;
}

// A null context means all contexts.
bool PoolLayer::release_all(cl_context context) {
  return release_in_driver(free_list_->take_all(
      [context](const PooledObject& object) { return context == nullptr || object.key.context == context; }));
}

bool PoolLayer::is_idle(PooledObject& object) {
  constexpr Nanos kBriefly = 30 * kMicrosecond;
  // If the program's release would have waited for the uses, the pool may too. Otherwise a new object is
  // quicker.
  const bool may_wait = object.device->releases.blocks() == Verdict::kYes;
  if (!object.uses.sleep_until_passed({.give_up_after = may_wait ? policies::kMaxOwnWait : kBriefly}))
    return options_.status().skip("queued work was still using the object");
  // On a busy device the program would wait for the zero fill, and the fill for the program's own work.
  return Fence::behind_all_work(tracker_, *object.context).sleep_until_passed({.give_up_after = kBriefly}) ||
         options_.status().skip("the device had work that the zero fill would have waited for");
}

// This catches a reference that the program took in some way that Backstall does not know of.
bool PoolLayer::has_no_other_holder(const PooledObject& object) {
  const auto only_ours = [&] {
    return api::info<cl_uint>(tracker_.driver().clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT, object.memory) ==
           1;
  };
  // PoCL 3.1 drops a command's reference to its buffers a moment after the command has ended.
  // Test: PoolLayerTest.WaitsForTheDriverToDropItsOwnReference.
  return policies::sleep_until({.give_up_after = 200 * kMillisecond}, only_ours).ended ||
         stop_pooling("the driver counts a reference to a released object that Backstall did not see");
}

// If not, the new object is neither taken from the pool nor put into it later.
bool PoolLayer::pooling_pays(const AllocationKey& key) {
  if (options_.forced) return true;
  const LockedState state = tracker_.lock();
  policies::CycleMeter& meter = meters_->of(key.kind());
  return policies::acts_or_skips(meter, options_.status(), "reusing objects did not make the program faster");
}

cl_mem PoolLayer::reuse(const AllocationKey& key) {
  std::optional<PooledObject> object = may_pool() ? free_list_->take(key) : std::nullopt;
  if (!object) return nullptr;
  const ZeroFiller::Target target{key.context, object->device->handle, object->memory, object->shape};
  if (is_idle(*object) && has_no_other_holder(*object) &&
      (zero_filler_->fill(tracker_.driver(), target, object->unfinished_fill) ||
       stop_pooling("a zero fill failed, or did not end in time"))) {
    options_.status().count_action();
    return object->memory;
  }
  release_in_driver(std::move(*object));
  return nullptr;
}

void PoolLayer::make_room(std::uint64_t bytes) {
  if (reason_to_stop_ != nullptr || tracker_.look_for_unseen_calls()) {
    release_all(nullptr);
    return;
  }
  const std::uint64_t live_bytes = tracker_.lock().process.live_bytes;
  release_in_driver(free_list_->make_room(live_bytes, bytes));
}

void PoolLayer::note_allocation(cl_mem handle, const std::optional<AllocationKey>& key) {
  std::uint64_t live_bytes = 0;
  {
    const LockedState state = tracker_.lock();
    if (handle != nullptr && key) state.objects.attach(handle, runtime::ObjectKind::kMemory, *key);
    live_bytes = state.process.live_bytes;
  }
  free_list_->note_live_bytes(live_bytes);
}

template <api::Function F, class Result, class... Arguments>
Result PoolLayer::call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  if constexpr (!std::is_same_v<Result, cl_mem>) {
    // Shared virtual memory is not in the count of live bytes, so it gets all the room that there is.
    runtime::catch_all([this] { release_all(nullptr); });
    return real(arguments...);
  } else {
    std::optional<AllocationKey> key;
    cl_mem memory = nullptr;
    runtime::catch_all([&] {
      key = api::allocation_key_of<F>(arguments...);
      if (key && !pooling_pays(*key)) key.reset();
      if (key) memory = reuse(*key);
      if (memory == nullptr && F != api::Function::clCreateSubBuffer && !runtime::inside_callback())
        make_room(api::max_bytes_of<F>(arguments...));
    });
    if (memory == nullptr) {
      memory = real(arguments...);
    } else if (cl_int* error = api::argument<cl_int*>(arguments...)) {
      *error = CL_SUCCESS;
    }
    runtime::catch_all([&] { note_allocation(memory, key); });
    return memory;
  }
}

bool PoolLayer::keep(cl_mem handle) {
  runtime::FixStatus& status = options_.status();
  std::vector<PinnedQueue> busy;
  PooledObject object{.memory = handle};
  {
    const LockedState state = tracker_.lock();
    const std::optional<AllocationKey> key = state.objects.detach<AllocationKey>(handle);
    tracker_.resume_use_tracking(state);
    const MemoryState* memory = state.memory(handle);
    // An object that was never used has cost the driver next to nothing.
    if (memory == nullptr || !key || memory->last_uses.empty()) return false;
    if (!memory->may_outlive_its_release())
      return status.skip("the object has a callback, a view, a mapping or untracked uses");
    if (memory->context->released || memory->context->has_unpredictable_work || tracker_.has_untracked_uses())
      return status.skip("the program may use objects where Backstall cannot see it");
    busy.reserve(memory->last_uses.size());
    for (const Use& use : memory->last_uses) {
      if (!use.pending()) continue;
      if (use.queue->released) return status.skip("the object's queue is gone");
      // Drivers' out-of-order queues are little used, and a marker that ended too early would corrupt a
      // result.
      if (!use.queue->in_order) return status.skip("an out-of-order queue may still be using the object");
      busy.emplace_back(tracker_, use.queue);
    }
    object.key = *key;
    object.shape = memory->shape;
    object.context = memory->context;
    object.device = memory->device();
  }
  if (!may_pool()) return false;
  object.uses = Fence(tracker_, busy);
  if (!object.uses.is_valid()) return false;
  put(std::move(object));
  return true;
}

cl_int PoolLayer::release_memory(cl_mem handle) {
  bool kept = false;
  runtime::catch_all([&] { kept = keep(handle); });
  return kept ? CL_SUCCESS : next().clReleaseMemObject(handle);
}

bool PoolLayer::reclaim(cl_context context, ReclaimReason reason) {
  if (reason == ReclaimReason::kFirstUse ||
      (runtime::inside_callback() && reason != ReclaimReason::kContextEnds))
    return false;
  const bool had_objects = release_all(reason == ReclaimReason::kOutOfMemory ? nullptr : context);
  const bool references_matter = context != nullptr && (reason == ReclaimReason::kReferencesQueried ||
                                                        reason == ReclaimReason::kContextEnds);
  return (references_matter && zero_filler_->release_queue(context)) || had_objects;
}

PoolLayer::PoolLayer(api::Table& top, StateTracker& tracker, FixOptions options)
    : Layer(top), tracker_(tracker), options_(std::move(options)) {
  api::intercept(top, *this);
  top.clReleaseMemObject.bind<&PoolLayer::release_memory>(*this);
  tracker.add_reclaim_callback(
      [this](cl_context context, ReclaimReason reason) { return reclaim(context, reason); });
}

}  // namespace backstall::opencl::fixes
