#pragma once

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/recording/builds.hpp"
#include "backends/opencl/recording/collector.hpp"
#include "backends/opencl/recording/commands.hpp"
#include "backends/opencl/recording/objects.hpp"
#include "backends/opencl/recording/transfers.hpp"
#include "runtime/recorder/recorder_thread.hpp"

// The one wrapper that records every function. What it notes follows from the function's operation and types.
namespace backstall::opencl::recording {

using api::Function;
using trace::Operation;

template <Function F, Function... Candidates>
inline constexpr bool kIsOneOf = ((F == Candidates) || ...);

template <Function F>
inline constexpr bool kFreesPointer =
    kIsOneOf<F, Function::clSVMFree, Function::clMemFreeINTEL, Function::clMemBlockingFreeINTEL>;

// The object that a retain, release or free concerns, if we keep count of its kind.
template <class... Arguments>
const void* counted_object([[maybe_unused]] Arguments... arguments) {
  if constexpr (api::kHas<void*, Arguments...>) {
    return api::argument<void*>(arguments...);
  } else if constexpr ((api::kHas<Arguments, cl_mem, cl_event, cl_kernel, cl_command_queue,
                                  cl_semaphore_khr> &&
                        ...)) {
    return api::nth<0>(arguments...);
  } else {
    return nullptr;
  }
}

template <Function F, class... Arguments>
trace::Id before_call([[maybe_unused]] Arguments... arguments) {
  trace::Id released = 0;
  if constexpr (api::name_of(F).starts_with("clRelease") || kFreesPointer<F>) {
    runtime::catch_all([&] { released = note_release(counted_object(arguments...)); });
  }
  return released;
}

template <Function F, class... Arguments>
void note_new_memory(runtime::ThreadLog& log, cl_mem memory, Arguments... arguments) {
  HostRegion host{.address = reinterpret_cast<std::uintptr_t>(api::argument<void*>(arguments...))};
  if (const auto* description = api::argument<const cl_image_desc*>(arguments...)) {
    host.row_pitch = description->image_row_pitch;
    host.slice_pitch = description->image_slice_pitch;
  }
  if constexpr (F == Function::clCreateImage2D) host.row_pitch = api::nth<5>(arguments...);
  if constexpr (F == Function::clCreateImage3D) {
    host.row_pitch = api::nth<6>(arguments...);
    host.slice_pitch = api::nth<7>(arguments...);
  }
  note_memory(log, memory, api::name_of(F).starts_with("clCreateFrom"), host);
}

template <Function F, class Result, class... Arguments>
void note_created([[maybe_unused]] runtime::ThreadLog& log, [[maybe_unused]] Result object,
                  [[maybe_unused]] Arguments... arguments) {
  if constexpr (std::is_same_v<Result, cl_mem>) {
    note_new_memory<F>(log, object, arguments...);
  } else if constexpr (std::is_same_v<Result, cl_command_queue>) {
    note_queue(log, object);
  } else if constexpr (std::is_same_v<Result, cl_kernel>) {
    note_kernel(log, object);
  } else if constexpr (std::is_same_v<Result, cl_event>) {
    note_sync(log, object, trace::Sync::kUserEvent);
  } else if constexpr (std::is_same_v<Result, cl_semaphore_khr>) {
    note_sync(log, object, trace::Sync::kSemaphore);
  } else if constexpr (F == Function::clSVMAlloc || F == Function::clHostMemAllocINTEL) {
    note_pointer(log, object, api::nth<2>(arguments...),
                 F == Function::clSVMAlloc ? trace::Allocation::kPointer : trace::Allocation::kHostPointer);
  } else if constexpr (api::operation_of(F) == Operation::kAllocate) {
    note_pointer(log, object, api::nth<3>(arguments...), trace::Allocation::kPointer);
  }
}

template <Function F, class Result, class... Arguments>
void after_call(runtime::ThreadLog& log, trace::Id released, const api::Returned<Result>& returned,
                [[maybe_unused]] Arguments... arguments) {
  if (released != 0) log.write(trace::Released{{}, released});
  if constexpr (api::operation_of(F) == Operation::kSetup)
    runtime::start_recorder(std::is_same_v<Result, cl_command_queue>);
  if constexpr (api::operation_of(F) == Operation::kBuild) {
    note_build(log, api::argument<cl_program>(arguments..., returned.value),
               api::list_of<cl_device_id>(arguments...), api::argument<const char*>(arguments...),
               returned.status);
  } else if (returned.status != CL_SUCCESS) {
    return;
  } else if constexpr (std::is_pointer_v<Result>) {
    if (returned.value != nullptr) note_created<F>(log, returned.value, arguments...);
  } else if constexpr (api::name_of(F).starts_with("clRetain")) {
    note_retain(counted_object(arguments...));
  } else if constexpr (api::operation_of(F) == Operation::kWait) {
    note_wait(log, api::queue_of(arguments...), api::list_of<cl_event>(arguments...));
  } else if constexpr (F == Function::clCreateKernelsInProgram) {
    if (cl_kernel* kernels = api::nth<2>(arguments...)) {
      for (cl_kernel kernel : std::span(kernels, *api::nth<3>(arguments...))) note_kernel(log, kernel);
    }
  }
}

template <Function F, class Result, class... Arguments>
void after_enqueue([[maybe_unused]] runtime::ThreadLog& log, [[maybe_unused]] const CommandRecord& command,
                   [[maybe_unused]] Result result, [[maybe_unused]] Arguments... arguments) {
  [[maybe_unused]] cl_mem memory = api::argument<cl_mem>(arguments...);
  if constexpr (api::operation_of(F) == Operation::kTransfer) {
    if (const std::optional<api::Transfer> transfer = api::transfer_of<F>(arguments...)) {
      const bool has_wait_list = api::list_of<cl_event>(arguments...).count > 0;
      note_transfer(log, {command.id(), command.queue(), api::is_blocking<F>(arguments...), has_wait_list},
                    *transfer);
    }
  } else if constexpr (std::is_pointer_v<Result>) {
    note_map(log, command.id(), memory, api::mapped_region<F>(result, element_size_of(memory), arguments...));
  } else if constexpr (F == Function::clEnqueueUnmapMemObject) {
    note_unmap(log, command.id(), memory, api::nth<2>(arguments...));
  } else if constexpr (api::operation_of(F) == Operation::kPointerCopy) {
    note_pointer_copy(log, command.id(), api::nth<2>(arguments...), api::nth<3>(arguments...),
                      api::nth<4>(arguments...));
  } else if constexpr (F == Function::clEnqueueSVMFree) {
    // With a function of its own, the program frees them itself.
    if (api::nth<3>(arguments...) != nullptr || api::nth<2>(arguments...) == nullptr) return;
    for (const void* pointer : std::span(api::nth<2>(arguments...), api::nth<1>(arguments...))) {
      if (const trace::Id released = note_release(pointer)) log.write(trace::Released{{}, released});
    }
  }
}

template <Function F, class Result, class... Arguments>
Result recorded_enqueue(runtime::ThreadLog& log, const api::Entry<Result(Arguments...)>& real,
                        Arguments... arguments) {
  Enqueue enqueue{F,
                  api::queue_of(arguments...),
                  api::argument<cl_kernel>(arguments...),
                  api::is_blocking<F>(arguments...),
                  api::argument<cl_event*>(arguments...),
                  api::list_of<cl_event>(arguments...),
                  api::memory_arguments(arguments...),
                  {}};
  if constexpr (F == Function::clEnqueueNDRangeKernel) {
    enqueue.global_size = {api::nth<2>(arguments...), api::nth<4>(arguments...)};
  }
  runtime::CallRecord call(log, api::id_of(F),
                           api::can_block(api::operation_of(F)) ? runtime::CallRecord::Pace::kMayBeSlow
                                                                : runtime::CallRecord::Pace::kSeldomSlow);
  CommandRecord command(log, enqueue, call.entered());
  api::replace(command.event_place(), arguments...);
  call.start();
  const api::Returned<Result> returned = api::invoke(real, arguments...);
  call.finish(returned.status);
  if (returned.status != CL_SUCCESS) return returned.value;
  runtime::catch_all([&] {
    command.write(call);
    after_enqueue<F>(log, command, returned.value, arguments...);
  });
  return returned.value;
}

template <Function F, class Result, class... Arguments>
Result recorded_other(runtime::ThreadLog& log, const api::Entry<Result(Arguments...)>& real,
                      Arguments... arguments) {
  runtime::CallRecord call(log, api::id_of(F),
                           F == Function::clFlush ? runtime::CallRecord::Pace::kSeldomSlow
                                                  : runtime::CallRecord::Pace::kMayBeSlow);
  const trace::Id released = before_call<F>(arguments...);
  [[maybe_unused]] cl_uint kernel_count = 0;
  if constexpr (F == Function::clCreateKernelsInProgram) {
    if (api::nth<3>(arguments...) == nullptr) api::nth<3>(arguments...) = &kernel_count;
  }
  // A build's callback may release the program before we have read its log.
  api::Program kept;
  if (cl_program program = api::argument<cl_program>(arguments...);
      api::operation_of(F) == Operation::kBuild &&
      api::argument<void (*)(cl_program, void*)>(arguments...) != nullptr && program != nullptr &&
      driver.clRetainProgram(program) == CL_SUCCESS) {
    kept = api::Program(driver, program);
  }
  call.start();
  const api::Returned<Result> returned = api::invoke(real, arguments...);
  call.finish(returned.status);
  runtime::catch_all([&] { after_call<F>(log, released, returned, arguments...); });
  return returned.get();
}

// Reading the clock twice takes longer than setting an argument does. After a thread's first thousand,
// all are counted and one in 31 is timed.
template <Function F>
bool goes_untimed([[maybe_unused]] runtime::ThreadLog& log) {
  if constexpr (api::name_of(F).starts_with("clSetKernelArg")) {
    ++log.arguments_set;
    return log.arguments_set > 1000 && log.arguments_set % 31 != 0;
  }
  return false;
}

template <Function F, class Result, class... Arguments>
Result recorded_untimed(runtime::ThreadLog& log, const api::Entry<Result(Arguments...)>& real,
                        Arguments... arguments) {
  trace::UntimedCalls* calls = log.writer.untimed_calls(api::id_of(F), log.depth);
  if (calls == nullptr) return real(arguments...);
  ++calls->entered;
  ++log.depth;
  const api::Returned<Result> returned = api::invoke(real, arguments...);
  --log.depth;
  ++calls->returned;
  if (returned.status != CL_SUCCESS) ++calls->failures;
  return returned.get();
}

template <Function F, class Result, class... Arguments>
Result recorded_call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  runtime::ThreadLog* log = runtime::ThreadLog::current();
  if (log == nullptr) return real(arguments...);
  if constexpr (trace::enqueues(api::operation_of(F))) {
    return recorded_enqueue<F>(*log, real, arguments...);
  } else if constexpr (api::operation_of(F) != Operation::kQuick) {
    return recorded_other<F>(*log, real, arguments...);
  } else {
    if (goes_untimed<F>(*log)) return recorded_untimed<F>(*log, real, arguments...);
    const trace::Id released = before_call<F>(arguments...);
    runtime::QuickCallRecord call(*log, api::id_of(F));
    const api::Returned<Result> returned = api::invoke(real, arguments...);
    call.finish(returned.status);
    runtime::catch_all([&] { after_call<F>(*log, released, returned, arguments...); });
    return returned.get();
  }
}

}  // namespace backstall::opencl::recording
