#include "backends/opencl/state/state_layer.hpp"

#include <type_traits>
#include <utility>

#include "backends/opencl/state/tracked_command.hpp"
#include "runtime/runtime.hpp"
#include "runtime/threads.hpp"

namespace backstall::opencl {
namespace {

using api::Function;
using trace::Operation;

template <Function F, class... Arguments>
std::uint64_t signature_of([[maybe_unused]] Arguments... arguments) {
  auto signature = static_cast<std::uint64_t>(F) +
                   reinterpret_cast<std::uintptr_t>(api::argument<cl_kernel>(arguments...));
  if constexpr (F == Function::clEnqueueNDRangeKernel) {
    for (const std::size_t size :
         api::List<std::size_t>{api::nth<2>(arguments...), api::nth<4>(arguments...)}.span())
      signature = signature * 31 + size;
  }
  return signature;
}

// A blocking write, or a blocking map for writing, may return while earlier work is still running.
// Test: test_fixes.Pool.test_a_blocking_write_is_no_proof_that_the_uses_have_ended.
template <Function F, class... Arguments>
bool has_ended_on_return(Arguments... arguments) {
  if (!api::is_blocking<F>(arguments...) || api::kHas<const void*, Arguments...>) return false;
  if constexpr (api::operation_of(F) == Operation::kMap && api::kHas<cl_mem, Arguments...>)
    return (api::nth<3>(arguments...) & CL_MAP_READ) != 0;
  return api::operation_of(F) != Operation::kMap;
}

constexpr bool is_gl_interop(Function function) {
  return function == Function::clEnqueueAcquireGLObjects || function == Function::clEnqueueReleaseGLObjects;
}

// Whether the tracker learns nothing from the command but its place in its queue and the objects that it
// uses.
template <Function F, class... Arguments>
bool is_plain_command(Arguments... arguments) {
  constexpr bool kChangesState = api::operation_of(F) == Operation::kMap || is_gl_interop(F) ||
                                 F == Function::clEnqueueUnmapMemObject ||
                                 F == Function::clEnqueueNativeKernel;
  return !kChangesState && !api::is_blocking<F>(arguments...);
}

}  // namespace

// If the memory that a fix keeps may have made the call fail, this has it released and tries once more.
template <class Result, class... Arguments>
[[gnu::always_inline]] inline api::Returned<Result> StateLayer::invoke_and_retry(
    cl_context context, const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  const api::Returned<Result> returned = api::invoke(real, arguments...);
  const bool lacked_memory =
      returned.status == CL_MEM_OBJECT_ALLOCATION_FAILURE || returned.status == CL_OUT_OF_RESOURCES;
  if (!lacked_memory || !tracker_.reclaim(context, ReclaimReason::kOutOfMemory)) return returned;
  return api::invoke(real, arguments...);
}

template <Function F, class Result, class... Arguments>
[[gnu::always_inline]] inline Result StateLayer::enqueue(const api::Entry<Result(Arguments...)>& real,
                                                         Arguments... arguments) {
  QueueState* queue =
      is_plain_command<F>(arguments...) ? tracker_.counted_queue(api::queue_of(arguments...)) : nullptr;
  if (queue == nullptr || queue->last_thread.load(std::memory_order_relaxed) != runtime::this_thread_id())
    return enqueue_tracked<F>(real, arguments...);
  tracker_.announce_activity();
  const api::Returned<Result> returned = invoke_and_retry(queue->context->handle, real, arguments...);
  if (returned.status == CL_SUCCESS) {
    tracker_.count_untracked_command(*queue, signature_of<F>(arguments...),
                                     api::argument<cl_event*>(arguments...));
  }
  return returned.value;
}

template <Function F, class Result, class... Arguments>
[[gnu::noinline]] Result StateLayer::enqueue_tracked(const api::Entry<Result(Arguments...)>& real,
                                                     Arguments... arguments) {
  TrackedCommand command(tracker_, api::queue_of(arguments...), api::argument<cl_kernel>(arguments...),
                         api::memory_arguments(arguments...));
  // A native kernel is the program's own code, and may wait for the program's other threads.
  if (F == Function::clEnqueueNativeKernel && command.context() != nullptr)
    expect_unpredictable_work(command.context());
  const api::Returned<Result> returned = invoke_and_retry(command.context(), real, arguments...);
  if (returned.status != CL_SUCCESS) return returned.value;
  command.commit({signature_of<F>(arguments...), has_ended_on_return<F>(arguments...), is_gl_interop(F),
                  api::argument<cl_event*>(arguments...)});
  if constexpr (std::is_pointer_v<Result> || F == Function::clEnqueueUnmapMemObject) {
    runtime::catch_all([&] {
      const LockedState state = tracker_.lock();
      MemoryState* memory = state.memory(api::argument<cl_mem>(arguments...));
      if constexpr (std::is_pointer_v<Result>) {
        const HostRegion mapped = api::mapped_region<F>(
            returned.value, memory != nullptr ? memory->shape.element_size : 1, arguments...);
        if (memory != nullptr) ++memory->mappings;
        state.process.driver_memory.add(mapped.data(), mapped.extent());
      } else {
        if (memory != nullptr && memory->mappings > 0) --memory->mappings;
        state.process.driver_memory.remove(api::nth<2>(arguments...));
      }
    });
  }
  return returned.value;
}

template <Function F, class Result, class... Arguments>
void StateLayer::track_result(Result result, [[maybe_unused]] Arguments... arguments) {
  [[maybe_unused]] cl_context context = api::argument<cl_context>(arguments...);
  if constexpr (std::is_same_v<Result, cl_mem>) {
    // An object with properties may be another API's memory.
    const auto* properties = api::argument<const cl_mem_properties*>(arguments...);
    track_memory(result,
                 api::name_of(F).starts_with("clCreateFrom") || (properties != nullptr && *properties != 0));
  } else if constexpr (std::is_same_v<Result, cl_context>) {
    track_context(result);
  } else if constexpr (std::is_same_v<Result, cl_command_queue>) {
    track_queue(result, context, api::argument<cl_device_id>(arguments...));
  } else if constexpr (F == Function::clSVMAlloc) {
    track_shared_memory(context, result, api::nth<2>(arguments...));
  } else {
    note_extension(api::argument<const char*>(arguments...));
  }
}

template <Function F, class Result, class... Arguments>
Result StateLayer::call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  if constexpr (trace::enqueues(api::operation_of(F))) {
    return enqueue<F>(real, arguments...);
  } else if constexpr (std::is_pointer_v<Result>) {
    Result result = nullptr;
    if constexpr (std::is_same_v<Result, cl_mem>) {
      result = invoke_and_retry(api::argument<cl_context>(arguments...), real, arguments...).value;
    } else {
      result = real(arguments...);
    }
    if (result != nullptr) runtime::catch_all([&] { track_result<F>(result, arguments...); });
    return result;
  } else {
    return real(arguments...);
  }
}

// The program has looked up an extension's function. Calls of that function do not pass through this layer.
void StateLayer::note_extension(std::string_view name) {
  const bool matters = name.starts_with("clEnqueue") || name.starts_with("clCommand") ||
                       name.starts_with("clCreate") || name.starts_with("clSet") ||
                       name.find("Alloc") != std::string_view::npos;
  const bool is_harmless =
      name.find("Program") != std::string_view::npos || name.find("SubDevices") != std::string_view::npos;
  if (!matters || is_harmless || tracker_.has_untracked_uses()) return;
  tracker_.reclaim(nullptr, ReclaimReason::kUnpredictableWork);
  tracker_.note_untracked_uses();
}

cl_int StateLayer::finish(cl_command_queue handle) {
  std::shared_ptr<QueueState> queue;
  std::uint64_t enqueued = 0;
  runtime::catch_all([&] {
    tracker_.announce_activity();
    const LockedState state = tracker_.lock();
    queue = state.queue(handle);
    if (queue) enqueued = queue->enqueued;
  });
  const cl_int status = next().clFinish(handle);
  if (status == CL_SUCCESS && queue) {
    const LockedState state = tracker_.lock();
    state.process.note_completed(queue, enqueued);
    queue->signature = 0;
  }
  return status;
}

cl_int StateLayer::wait_for_events(cl_uint count, const cl_event* events) {
  tracker_.announce_activity();
  return next().clWaitForEvents(count, events);
}

StateLayer::StateLayer(api::Table& top, StateTracker& tracker, Options options)
    : Layer(top), tracker_(tracker), options_(std::move(options)) {
  tracker.set_driver(next());
  api::intercept(top, *this);
  top.clFinish.bind<&StateLayer::finish>(*this);
  top.clWaitForEvents.bind<&StateLayer::wait_for_events>(*this);
  bind_object_functions(top);
}

}  // namespace backstall::opencl
