// The one wrapper that records every function. What it notes follows from the function's operation and types.

#pragma once

#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "backends/opencl/api/handle.hpp"
#include "backends/opencl/objects/reference_counting_layer.hpp"
#include "backends/opencl/recording/builds.hpp"
#include "backends/opencl/recording/commands.hpp"
#include "backends/opencl/recording/kernel_variants.hpp"
#include "backends/opencl/recording/objects.hpp"
#include "backends/opencl/recording/transfers.hpp"
#include "runtime/recorder/recorder_thread.hpp"

namespace backstall::opencl::recording {

using api::Function;
using trace::Operation;

template <Function F, Function... Candidates>
inline constexpr bool kIsOneOf = ((F == Candidates) || ...);

template <Function F>
inline constexpr bool kFreesPointer =
    kIsOneOf<F, Function::clSVMFree, Function::clMemFreeINTEL, Function::clMemBlockingFreeINTEL>;

// The releases of recorded objects that ReferenceCountingLayer counts.
template <Function F>
inline constexpr bool kIsCountedRelease =
    kIsOneOf<F, Function::clReleaseCommandQueue, Function::clReleaseMemObject, Function::clReleaseKernel,
             Function::clReleaseEvent, Function::clReleaseContext, Function::clReleaseProgram>;

// Returns the id of the pointer or semaphore that the call is about to free, or 0.
template <Function F, class... Arguments>
trace::Id before_call([[maybe_unused]] Recorder& recorder, [[maybe_unused]] Arguments... arguments) {
  trace::Id released = 0;
  if constexpr (kIsCountedRelease<F>) {
    // Drops the id that a release may have left behind while the recording was paused.
    ReferenceCountingLayer::take_released_id();
  } else if constexpr (kFreesPointer<F>) {
    runtime::catch_all([&] { released = note_release(recorder, api::argument<void*>(arguments...)); });
  } else if constexpr (F == Function::clReleaseSemaphoreKHR) {
    runtime::catch_all([&] { released = note_release(recorder, arguments...); });
  }
  return released;
}

template <Function F, class... Arguments>
void note_new_memory(Recorder& recorder, runtime::ThreadLog& log, trace::Id stack, cl_mem memory,
                     Arguments... arguments) {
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
  MemoryOrigin origin{api::argument<cl_context>(arguments...), stack, host,
                      api::name_of(F).starts_with("clCreateFrom")};
  if constexpr (kIsOneOf<F, Function::clCreateBufferWithProperties, Function::clCreateImageWithProperties>)
    origin.has_properties = api::nth<1>(arguments...) != nullptr && *api::nth<1>(arguments...) != 0;
  note_memory(recorder, log, memory, origin);
}

template <Function F, class Result, class... Arguments>
void note_created([[maybe_unused]] Recorder& recorder, [[maybe_unused]] runtime::ThreadLog& log,
                  [[maybe_unused]] trace::Id stack, [[maybe_unused]] Result object,
                  [[maybe_unused]] Arguments... arguments) {
  [[maybe_unused]] cl_context context = api::argument<cl_context>(arguments...);
  if constexpr (std::is_same_v<Result, cl_mem>) {
    note_new_memory<F>(recorder, log, stack, object, arguments...);
  } else if constexpr (std::is_same_v<Result, cl_command_queue>) {
    note_queue(recorder, log, object, context);
  } else if constexpr (std::is_same_v<Result, cl_context>) {
    note_context(recorder, log, object);
  } else if constexpr (std::is_same_v<Result, cl_program>) {
    note_program(recorder, log, object, context);
  } else if constexpr (std::is_same_v<Result, cl_kernel>) {
    note_kernel(recorder, log, object, api::argument<cl_program>(arguments...),
                api::argument<cl_kernel>(arguments...));
  } else if constexpr (std::is_same_v<Result, cl_event>) {
    note_sync(recorder, log, object, trace::Sync::kUserEvent, context);
  } else if constexpr (std::is_same_v<Result, cl_semaphore_khr>) {
    note_sync(recorder, log, object, trace::Sync::kSemaphore, context);
  } else if constexpr (F == Function::clSVMAlloc || F == Function::clHostMemAllocINTEL) {
    note_pointer(recorder, log, object, api::nth<2>(arguments...),
                 F == Function::clSVMAlloc ? trace::MemoryKind::kManaged : trace::MemoryKind::kPinnedHost);
  } else if constexpr (api::operation_of(F) == Operation::kAllocate) {
    note_pointer(recorder, log, object, api::nth<3>(arguments...), trace::MemoryKind::kManaged);
  }
}

template <Function F, class Result, class... Arguments>
void after_call([[maybe_unused]] Recorder& recorder, runtime::ThreadLog& log,
                [[maybe_unused]] trace::Id stack, trace::Id released, const api::Returned<Result>& returned,
                [[maybe_unused]] Arguments... arguments) {
  if constexpr (kIsCountedRelease<F>) released = ReferenceCountingLayer::take_released_id();
  using Release = std::conditional_t<F == Function::clReleaseEvent, trace::ReleasedEvent, trace::Released>;
  if (released != 0) log.write(Release{{}, released});
  if (F == Function::clReleaseMemObject && released != 0) ++recorder.state->memory_changes;
  if constexpr (api::operation_of(F) == Operation::kSetup)
    runtime::start_recorder(std::is_same_v<Result, cl_command_queue>);
  if constexpr (api::operation_of(F) == Operation::kBuild) {
    if constexpr (F == Function::clLinkProgram) {
      if (returned.value != nullptr)
        note_program(recorder, log, returned.value, api::argument<cl_context>(arguments...));
    }
    note_build(recorder, log, api::argument<cl_program>(arguments..., returned.value),
               api::list_of<cl_device_id>(arguments...), api::argument<const char*>(arguments...),
               returned.status);
  } else if (returned.status != CL_SUCCESS) {
    // After any other error, the name itself may be bad.
    const char* name = api::argument<const char*>(arguments...);
    if (returned.status == CL_INVALID_KERNEL_NAME && name != nullptr)
      log.write_texts(trace::FailedKernel{}, {name});
  } else if constexpr (std::is_pointer_v<Result>) {
    if (returned.value != nullptr) note_created<F>(recorder, log, stack, returned.value, arguments...);
  } else if constexpr (F == Function::clRetainSemaphoreKHR) {
    recorder.objects.lock().retain(arguments..., runtime::ObjectKind::kOther);
  } else if constexpr (api::operation_of(F) == Operation::kWait) {
    note_wait(recorder, log, api::queue_of(arguments...), api::list_of<cl_event>(arguments...));
  } else if constexpr (F == Function::clCreateKernelsInProgram) {
    if (cl_kernel* kernels = api::nth<2>(arguments...)) {
      for (cl_kernel kernel : std::span(kernels, *api::nth<3>(arguments...)))
        note_kernel(recorder, log, kernel, api::nth<0>(arguments...), nullptr);
    }
  }
}

template <Function F, class Result, class... Arguments>
void after_enqueue([[maybe_unused]] Recorder& recorder, [[maybe_unused]] runtime::ThreadLog& log,
                   [[maybe_unused]] const CommandRecord& command, [[maybe_unused]] trace::Id stack,
                   [[maybe_unused]] Result result, [[maybe_unused]] Arguments... arguments) {
  [[maybe_unused]] cl_mem memory = api::argument<cl_mem>(arguments...);
  if constexpr (api::operation_of(F) == Operation::kTransfer) {
    if (const std::optional<api::Transfer> transfer = api::transfer_of<F>(arguments...)) {
      const bool has_wait_list = api::list_of<cl_event>(arguments...).count > 0;
      note_transfer(
          recorder, log,
          {{command.id(), stack}, command.queue(), api::is_blocking<F>(arguments...), has_wait_list},
          *transfer);
    }
  } else if constexpr (std::is_pointer_v<Result>) {
    note_map(recorder, log, command.id(), memory,
             api::mapped_region<F>(result, element_size_of(recorder, memory), arguments...),
             api::is_blocking<F>(arguments...));
  } else if constexpr (F == Function::clEnqueueUnmapMemObject) {
    note_unmap(recorder, log, command.id(), memory, api::nth<2>(arguments...));
  } else if constexpr (api::operation_of(F) == Operation::kPointerCopy) {
    note_pointer_copy(log, command.id(), api::nth<2>(arguments...), api::nth<3>(arguments...),
                      api::nth<4>(arguments...));
  } else if constexpr (F == Function::clEnqueueSVMFree) {
    // If the program gives a callback, it frees the pointers there, and that call is recorded.
    if (api::nth<3>(arguments...) != nullptr || api::nth<2>(arguments...) == nullptr) return;
    for (const void* pointer : std::span(api::nth<2>(arguments...), api::nth<1>(arguments...))) {
      if (const trace::Id released = note_release(recorder, pointer))
        log.write(trace::Released{{}, released});
    }
  }
}

template <Function F, class Result, class... Arguments>
Result recorded_enqueue(Recorder& recorder, runtime::ThreadLog& log,
                        const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  Enqueue enqueue{F,
                  api::queue_of(arguments...),
                  api::argument<cl_kernel>(arguments...),
                  api::is_blocking<F>(arguments...),
                  api::argument<cl_event*>(arguments...),
                  api::list_of<cl_event>(arguments...),
                  api::memory_arguments(arguments...)};
  if constexpr (F == Function::clEnqueueNDRangeKernel) {
    enqueue.global_size = {api::nth<2>(arguments...), api::nth<4>(arguments...)};
    enqueue.local_size = {api::nth<2>(arguments...), api::nth<5>(arguments...)};
  } else if constexpr (F == Function::clEnqueueTask) {
    static constexpr std::size_t kOneItem = 1;
    enqueue.global_size = enqueue.local_size = {1, &kOneItem};
  }
  runtime::CallRecord call(log, api::id_of(F),
                           api::can_block(api::operation_of(F)) ? runtime::CallRecord::Pace::kMayBeSlow
                                                                : runtime::CallRecord::Pace::kSeldomSlow);
  CommandRecord command(recorder, log, enqueue, call.entered());
  api::replace(command.event_place(), arguments...);
  call.start();
  const api::Returned<Result> returned = api::invoke(real, arguments...);
  call.finish(returned.status);
  runtime::catch_all([&] {
    if (returned.status != CL_SUCCESS) return note_failed_launch(recorder, log, enqueue.kernel);
    command.write(call);
    after_enqueue<F>(recorder, log, command, call.stack(), returned.value, arguments...);
  });
  return returned.value;
}

template <Function F, class Result, class... Arguments>
Result recorded_other(Recorder& recorder, runtime::ThreadLog& log,
                      const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  runtime::CallRecord call(log, api::id_of(F),
                           F == Function::clFlush ? runtime::CallRecord::Pace::kSeldomSlow
                                                  : runtime::CallRecord::Pace::kMayBeSlow);
  const trace::Id released = before_call<F>(recorder, arguments...);
  [[maybe_unused]] cl_uint kernel_count = 0;
  if constexpr (F == Function::clCreateKernelsInProgram) {
    if (api::nth<3>(arguments...) == nullptr) api::nth<3>(arguments...) = &kernel_count;
  }
  // A build's callback may release the program before we have read its log.
  api::Program kept;
  if (cl_program program = api::argument<cl_program>(arguments...);
      api::operation_of(F) == Operation::kBuild &&
      api::argument<void (*)(cl_program, void*)>(arguments...) != nullptr && program != nullptr &&
      recorder.driver.clRetainProgram(program) == CL_SUCCESS) {
    kept = api::Program(recorder.driver, program);
  }
  call.start();
  const api::Returned<Result> returned = api::invoke(real, arguments...);
  call.finish(returned.status);
  runtime::catch_all([&] { after_call<F>(recorder, log, call.stack(), released, returned, arguments...); });
  return returned.get();
}

template <Function F, class Result, class... Arguments>
Result recorded_quick(Recorder& recorder, runtime::ThreadLog& log,
                      const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  using Timing = runtime::QuickCallRecord::Timing;
  constexpr bool kTracksAnObject =
      std::is_pointer_v<Result> || kIsOneOf<F, Function::clReleaseEvent, Function::clRetainSemaphoreKHR>;
  [[maybe_unused]] trace::Id released = 0;
  if constexpr (kTracksAnObject) released = before_call<F>(recorder, arguments...);
  runtime::QuickCallRecord call(log, api::id_of(F), kTracksAnObject ? Timing::kAlways : Timing::kSampled);
  const api::Returned<Result> returned = api::invoke(real, arguments...);
  call.finish(returned.status);
  if constexpr (kTracksAnObject)
    runtime::catch_all([&] { after_call<F>(recorder, log, 0, released, returned, arguments...); });
  return returned.get();
}

// The kind of object, and the entry in a table, of each release that is slow only if it is the last.
template <Function F>
constexpr auto release_of() {
  using api::Table;
  using runtime::ObjectKind;
  if constexpr (F == Function::clReleaseContext) {
    return std::pair(ObjectKind::kContext, &Table::clReleaseContext);
  } else if constexpr (F == Function::clReleaseCommandQueue) {
    return std::pair(ObjectKind::kQueue, &Table::clReleaseCommandQueue);
  } else if constexpr (F == Function::clReleaseMemObject) {
    return std::pair(ObjectKind::kMemory, &Table::clReleaseMemObject);
  } else if constexpr (F == Function::clReleaseKernel) {
    return std::pair(ObjectKind::kKernel, &Table::clReleaseKernel);
  } else if constexpr (F == Function::clReleaseProgram) {
    return std::pair(ObjectKind::kProgram, &Table::clReleaseProgram);
  }
}

template <Function F, class Result, class... Arguments>
Result recorded_call(Recorder& recorder, const api::Entry<Result(Arguments...)>& real,
                     Arguments... arguments) {
  runtime::ThreadLog* log = runtime::ThreadLog::current();
  if (log == nullptr) return real(arguments...);
  if constexpr (!std::is_void_v<decltype(release_of<F>())>) {
    // C++ wrappers retain and release an object whenever they copy its handle.
    const auto [kind, release] = release_of<F>();
    const ReferenceCountingLayer& counting = recorder.reference_counting;
    if (counting.count_release_unless_last(arguments..., kind))
      return recorded_quick<F>(recorder, *log, counting.driver().*release, arguments...);
  }
  if constexpr (F == Function::clGetProgramInfo) {
    // PoCL 3.1 compiles every kernel of the program for these queries, so they need a stack and a CPU time.
    const cl_program_info name = api::nth<1>(arguments...);
    if (name == CL_PROGRAM_BINARY_SIZES || name == CL_PROGRAM_BINARIES)
      return recorded_other<F>(recorder, *log, real, arguments...);
  }
  if constexpr (trace::enqueues(api::operation_of(F))) {
    return recorded_enqueue<F>(recorder, *log, real, arguments...);
  } else if constexpr (api::operation_of(F) != Operation::kQuick) {
    return recorded_other<F>(recorder, *log, real, arguments...);
  } else {
    return recorded_quick<F>(recorder, *log, real, arguments...);
  }
}

}  // namespace backstall::opencl::recording
