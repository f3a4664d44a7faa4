#include "backends/opencl/state/state_layer.hpp"

#include "backends/opencl/state/commands.hpp"
#include "backends/opencl/state/objects.hpp"

namespace backstall::opencl {
namespace {

using api::Function;
using trace::Operation;

// If memory that we hold may be the cause of a failure, gives it back and tries once more.
template <class Result, class... Arguments>
api::Returned<Result> invoke_with_room(cl_context context, const api::Entry<Result(Arguments...)>& real,
                                       Arguments... arguments) {
  const api::Returned<Result> returned = api::invoke(real, arguments...);
  const bool lacked_memory =
      returned.status == CL_MEM_OBJECT_ALLOCATION_FAILURE || returned.status == CL_OUT_OF_RESOURCES;
  if (!lacked_memory || !reclaim(context, ReclaimReason::kOutOfMemory)) return returned;
  return api::invoke(real, arguments...);
}

template <Function F, class... Arguments>
std::uint64_t shape_of_work([[maybe_unused]] Arguments... arguments) {
  auto shape = static_cast<std::uint64_t>(F) +
               reinterpret_cast<std::uintptr_t>(api::argument<cl_kernel>(arguments...));
  if constexpr (F == Function::clEnqueueNDRangeKernel) {
    for (const std::size_t size :
         api::List<std::size_t>{api::nth<2>(arguments...), api::nth<4>(arguments...)}.span()) {
      shape = shape * 31 + size;
    }
  }
  return shape;
}

template <Function F, class... Arguments>
bool maps_for_reading([[maybe_unused]] Arguments... arguments) {
  if constexpr (api::operation_of(F) == Operation::kMap && api::kHas<cl_mem, Arguments...>)
    return (api::nth<3>(arguments...) & CL_MAP_READ) != 0;
  return false;
}

template <Function F, class Result, class... Arguments>
Result enqueue(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  CommandEntry entry(api::queue_of(arguments...), api::argument<cl_kernel>(arguments...),
                     api::memory_arguments(arguments...));
  // A native kernel is the program's own code, and may wait for its other threads.
  if (F == Function::clEnqueueNativeKernel && entry.context() != nullptr)
    expect_unknowable_work(entry.context());
  const api::Returned<Result> returned = invoke_with_room(entry.context(), real, arguments...);
  if (returned.status != CL_SUCCESS) return returned.value;
  // A blocking write may return as soon as the driver has a copy of the bytes, with earlier work still
  // running.
  const bool has_ended = api::is_blocking<F>(arguments...) && !api::kHas<const void*, Arguments...> &&
                         (api::operation_of(F) != Operation::kMap || maps_for_reading<F>(arguments...));
  constexpr bool kHandsOver =
      F == Function::clEnqueueAcquireGLObjects || F == Function::clEnqueueReleaseGLObjects;
  entry.commit(shape_of_work<F>(arguments...), has_ended, kHandsOver, api::argument<cl_event*>(arguments...));
  runtime::catch_all([&] {
    [[maybe_unused]] cl_mem memory = api::argument<cl_mem>(arguments...);
    if constexpr (std::is_pointer_v<Result>) {
      enter_mapping(memory,
                    api::mapped_region<F>(returned.value, element_size_in_books(memory), arguments...));
    } else if constexpr (F == Function::clEnqueueUnmapMemObject) {
      enter_unmapping(memory, api::nth<2>(arguments...));
    }
  });
  return returned.value;
}

// What the program does through such a function, the books would miss.
void note_extension(std::string_view name) {
  const bool matters = name.starts_with("clEnqueue") || name.starts_with("clCommand") ||
                       name.starts_with("clCreate") || name.starts_with("clSet") ||
                       name.find("Alloc") != std::string_view::npos;
  const bool is_harmless =
      name.find("Program") != std::string_view::npos || name.find("SubDevices") != std::string_view::npos;
  if (!matters || is_harmless || ledger().has_untracked_uses) return;
  reclaim(nullptr, ReclaimReason::kUnknowableWork);
  ledger().has_untracked_uses = true;
}

struct LedgerLink {
  static inline api::Table next;

  static constexpr bool wraps(Function function) {
    const Operation operation = api::operation_of(function);
    return trace::enqueues(operation) || operation == Operation::kAllocate || operation == Operation::kSetup;
  }

  template <Function F, class Result, class... Arguments>
  static Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
    [[maybe_unused]] cl_context context = api::argument<cl_context>(arguments...);
    if constexpr (trace::enqueues(api::operation_of(F))) {
      return enqueue<F>(real, arguments...);
    } else if constexpr (std::is_same_v<Result, cl_mem>) {
      cl_mem memory = invoke_with_room(context, real, arguments...).value;
      // With properties, it may be another API's memory.
      const auto* properties = api::argument<const cl_mem_properties*>(arguments...);
      if (memory == nullptr) return memory;
      const bool foreign =
          api::name_of(F).starts_with("clCreateFrom") || (properties != nullptr && *properties != 0);
      runtime::catch_all([&] { enter_memory(memory, foreign); });
      return memory;
    } else {
      const Result result = real(arguments...);
      runtime::catch_all([&] { enter<F>(result, context, arguments...); });
      return result;
    }
  }

  template <Function F, class Result, class... Arguments>
  static void enter([[maybe_unused]] Result result, [[maybe_unused]] cl_context context,
                    [[maybe_unused]] Arguments... arguments) {
    if constexpr (std::is_pointer_v<Result>) {
      if (result == nullptr) return;
      if constexpr (std::is_same_v<Result, cl_context>) {
        enter_context(result);
      } else if constexpr (std::is_same_v<Result, cl_command_queue>) {
        enter_queue(result, context, api::argument<cl_device_id>(arguments...));
      } else if constexpr (F == Function::clSVMAlloc) {
        enter_shared_memory(context, result, api::nth<2>(arguments...));
      } else {
        note_extension(api::argument<const char*>(arguments...));
      }
    }
  }
};

}  // namespace

void install_ledger(api::Table& table) {
  driver = table;
  api::wrap<LedgerLink>(table);
  install_object_books(table);
  install_wait_books(table);
}

}  // namespace backstall::opencl
