// Watches commands for uses of acquired objects, whose contents are fetched only then.

#include "backends/opencl/api/info.hpp"
#include "backends/opencl/device/sleeping_wait.hpp"
#include "backends/opencl/gl_sharing/copies.hpp"
#include "backends/opencl/gl_sharing/parts.hpp"
#include "backends/opencl/state/fence.hpp"
#include "backends/opencl/tracking/kernel_arguments.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

using api::Function;
using trace::Operation;

struct Command {
  cl_command_queue queue;
  cl_kernel kernel;
  api::MemoryArguments memory;
  bool writes_first;  // Its second object and its listed ones count as written.
};

struct ObjectUse {
  std::shared_ptr<SharedObject> shared;
  bool writes;
  std::optional<cl_uint> argument;
};

// With the books locked.
void touch_all_acquired(std::vector<ObjectUse>& touches) {
  for (const auto& [handle, entry] : registry().memories.entries) {
    if (entry.value.shared->contents != SharedObject::Contents::kOwnedByGl)
      touches.push_back({entry.value.shared, true});
  }
}

std::vector<ObjectUse> touches_of(const Command& command) {
  const KernelArguments arguments =
      command.kernel != nullptr ? arguments_of(command.kernel) : KernelArguments{true};
  std::vector<ObjectUse> touches;
  const std::lock_guard lock(registry().mutex);
  const auto touch = [&](cl_mem memory, bool writes, std::optional<cl_uint> argument = {}) {
    const MemoryEntry* entry = registry().memories.find(memory);
    if (entry == nullptr || entry->shared->contents == SharedObject::Contents::kOwnedByGl) return;
    const bool kernels_may_write = (entry->shared->flags & CL_MEM_READ_ONLY) == 0;
    touches.push_back(
        {entry->shared, writes && !entry->shared->written && (!argument || kernels_may_write), argument});
  };
  touch(command.memory.first, command.writes_first);
  touch(command.memory.second, true);
  for (cl_mem memory : command.memory.listed.span()) touch(memory, true);
  for (cl_uint index = 0; index < arguments.values.size(); ++index)
    touch(arguments.values[index], true, index);
  if (!arguments.known) touch_all_acquired(touches);
  return touches;
}

// Drivers need not tell, and then it counts as written.
bool is_read_only_image(cl_kernel kernel, cl_uint index) {
  return api::info<cl_kernel_arg_access_qualifier>(next.clGetKernelArgInfo, CL_KERNEL_ARG_ACCESS_QUALIFIER,
                                                   kernel, index) == CL_KERNEL_ARG_ACCESS_READ_ONLY;
}

void mark_written(SharedObject& shared) {
  const std::lock_guard lock(registry().mutex);
  shared.written = shared.contents == SharedObject::Contents::kInShadow;
}

// The events that the command must wait for beside its own.
std::vector<EventRef> prepare(const Command& command) {
  std::vector<ObjectUse> touches = touches_of(command);
  if (touches.empty()) return {};
  // An object of another context is for the driver to refuse.
  std::erase_if(touches, [context = context_of(command.queue)](const ObjectUse& touch) {
    return touch.shared->group->context != context;
  });
  SharedObjects objects;
  objects.reserve(touches.size());
  for (const ObjectUse& touch : touches) objects.push_back(touch.shared);
  std::vector<EventRef> fetched = fetch(command.queue, objects);
  for (const ObjectUse& touch : touches) {
    if (touch.writes && !(touch.argument && is_read_only_image(command.kernel, *touch.argument)))
      mark_written(*touch.shared);
  }
  return fetched;
}

template <Function F, class... Arguments>
bool writes_first([[maybe_unused]] Arguments... arguments) {
  if constexpr (api::operation_of(F) == Operation::kMap && api::kHas<cl_mem, Arguments...>) {
    return api::nth<3>(arguments...) != CL_MAP_READ;
  } else {
    return api::name_of(F).starts_with("clEnqueueWrite") || api::name_of(F).starts_with("clEnqueueFill");
  }
}

struct Uses {
  static inline api::Table next;

  static constexpr bool wraps(Function function) { return trace::enqueues(api::operation_of(function)); }

  template <Function F, class Result, class... Arguments>
  static Result call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
    const api::List<cl_event> given = api::list_of<cl_event>(arguments...);
    if (!provides_any() || !given.well_formed()) return real(arguments...);
    std::vector<EventRef> fetched;
    std::vector<cl_event> waits;
    const cl_int status = catch_status([&] {
      require(note_awaited(given).empty(), CL_INVALID_EVENT);
      fetched = prepare({api::queue_of(arguments...), api::argument<cl_kernel>(arguments...),
                         api::memory_arguments(arguments...), writes_first<F>(arguments...)});
      if (!fetched.empty()) waits.assign(given.span().begin(), given.span().end());
      for (const EventRef& event : fetched) waits.push_back(event.get());
    });
    if (status != CL_SUCCESS) {
      if constexpr (std::is_pointer_v<Result>) {
        return catch_into(api::argument<cl_int*>(arguments...), [&]() -> Result { throw ClError{status}; });
      } else {
        return status;
      }
    }
    if constexpr (api::kHas<const cl_event*, Arguments...>) {
      constexpr std::size_t kList = api::position_of<const cl_event*, Arguments...>();
      if (!waits.empty()) {
        api::nth<kList - 1>(arguments...) = static_cast<cl_uint>(waits.size());
        api::nth<kList>(arguments...) = waits.data();
      }
    }
    return real(arguments...);
  }
};

}  // namespace

void stop_watching_uses() {
  if (has_untracked_uses.exchange(true) || !provides_any()) return;
  std::vector<ObjectUse> touches;
  {
    const std::lock_guard lock(registry().mutex);
    touch_all_acquired(touches);
  }
  for (const ObjectUse& touch : touches) {
    // No unseen command can be made to wait for the copy.
    for (const EventRef& fetched : fetch(nullptr, {touch.shared})) {
      cl_event handle = fetched.get();
      if (!touch.shared->group->waits_on_user_event())
        device::sleep_until_ended(next, {&handle, 1}, {.give_up_after = kLongestOwnWait});
    }
    mark_written(*touch.shared);
  }
}

void install_uses(api::Table& table) { api::wrap<Uses>(table); }

}  // namespace backstall::opencl::gl_sharing
