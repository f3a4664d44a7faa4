// Watches every command for uses of acquired objects. An object is copied from GL only at its first use, and
// copied back only if a command may have written to it.

#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "backends/opencl/api/arguments.hpp"
#include "backends/opencl/api/info.hpp"
#include "backends/opencl/device/sleeping_wait.hpp"
#include "backends/opencl/gl_sharing/cl/devices.hpp"
#include "backends/opencl/gl_sharing/copies.hpp"
#include "backends/opencl/gl_sharing/handlers.hpp"
#include "policies/backoff.hpp"

namespace backstall::opencl::gl_sharing {
namespace {

using api::Function;
using trace::Operation;

struct Command {
  cl_command_queue queue;
  cl_kernel kernel;
  api::MemoryArguments memory;
  bool writes_first;  // Its second object, and those in its list, always count as written.
};

// A command's use of an acquired object.
struct ObjectUse {
  std::shared_ptr<SharedObject> shared;
  bool writes;                      // It may write to the object, which is not yet marked as written.
  std::optional<cl_uint> argument;  // Its index, if the object is a kernel's argument.
};

void add_all_acquired(const SharingLayer& layer, const SharingLayer::Lock& objects,
                      std::vector<ObjectUse>& uses) {
  layer.for_each_shared_object(objects, [&](const std::shared_ptr<SharedObject>& shared) {
    if (shared->contents != SharedObject::Contents::kOwnedByGl) uses.push_back({shared, true});
  });
}

std::vector<ObjectUse> uses_of(SharingLayer& layer, const Command& command) {
  const std::optional<std::span<const cl_mem>> arguments =
      command.kernel != nullptr ? layer.dependencies().kernel_arguments(command.kernel)
                                : std::span<const cl_mem>();
  std::vector<ObjectUse> uses;
  const auto objects = layer.lock();
  const auto add = [&](cl_mem memory, bool writes, std::optional<cl_uint> argument = {}) {
    const auto* entry = objects.find<MemoryEntry>(memory);
    if (entry == nullptr || entry->shared->contents == SharedObject::Contents::kOwnedByGl) return;
    const bool kernels_may_write = (entry->shared->flags & CL_MEM_READ_ONLY) == 0;
    uses.push_back(
        {entry->shared, writes && !entry->shared->written && (!argument || kernels_may_write), argument});
  };
  add(command.memory.first, command.writes_first);
  add(command.memory.second, true);
  for (cl_mem memory : command.memory.listed.span()) add(memory, true);
  if (arguments) {
    for (cl_uint index = 0; index < arguments->size(); ++index) add((*arguments)[index], true, index);
  } else {
    add_all_acquired(layer, objects, uses);
  }
  return uses;
}

// A driver need not keep argument information. Without it, the image counts as written.
bool is_read_only_image(SharingLayer& layer, cl_kernel kernel, cl_uint index) {
  return api::info<cl_kernel_arg_access_qualifier>(layer.next().clGetKernelArgInfo,
                                                   CL_KERNEL_ARG_ACCESS_QUALIFIER, kernel,
                                                   index) == CL_KERNEL_ARG_ACCESS_READ_ONLY;
}

void mark_written(SharingLayer& layer, SharedObject& shared) {
  const auto objects = layer.lock();
  shared.written = shared.contents == SharedObject::Contents::kInShadow;
}

// Enqueues the copies from GL that the command needs, and notes what it writes. Returns the events that it
// must wait for besides its own wait list.
std::vector<EventRef> prepare_objects(SharingLayer& layer, const Command& command) {
  std::vector<ObjectUse> uses = uses_of(layer, command);
  if (uses.empty()) return {};
  // Leave an object of another context alone, so that the driver refuses the command.
  std::erase_if(uses, [context = context_of(layer.next(), command.queue)](const ObjectUse& use) {
    return use.shared->context->handle != context;
  });
  SharedObjects objects;
  objects.reserve(uses.size());
  for (const ObjectUse& use : uses) objects.push_back(use.shared);
  std::vector<EventRef> copied = copy_from_gl(layer, command.queue, objects);
  for (const ObjectUse& use : uses) {
    if (use.writes && !(use.argument && is_read_only_image(layer, command.kernel, *use.argument)))
      mark_written(layer, *use.shared);
  }
  return copied;
}

template <Function F, class... Arguments>
bool writes_first([[maybe_unused]] Arguments... arguments) {
  if constexpr (api::operation_of(F) == Operation::kMap && api::kHas<cl_mem, Arguments...>) {
    return api::nth<3>(arguments...) != CL_MAP_READ;
  } else {
    return api::name_of(F).starts_with("clEnqueueWrite") || api::name_of(F).starts_with("clEnqueueFill");
  }
}

}  // namespace

template <Function F, class Result, class... Arguments>
Result SharingLayer::call(const api::Entry<Result(Arguments...)>& real, Arguments... arguments) {
  const api::List<cl_event> given = api::list_of<cl_event>(arguments...);
  if (!is_active() || !given.well_formed()) return real(arguments...);
  std::vector<EventRef> copied;
  std::vector<cl_event> waits;
  const cl_int status = catch_status([&] {
    // Only an acquire may wait for an event that was made from a GL fence.
    require(note_wait_list(given).empty(), CL_INVALID_EVENT);
    copied = prepare_objects(*this, {api::queue_of(arguments...), api::argument<cl_kernel>(arguments...),
                                     api::memory_arguments(arguments...), writes_first<F>(arguments...)});
    if (!copied.empty()) waits.assign(given.span().begin(), given.span().end());
    for (const EventRef& event : copied) waits.push_back(event.get());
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

void assume_untracked_uses(SharingLayer& layer) {
  if (!layer.set_has_untracked_uses() || !layer.is_active()) return;
  std::vector<ObjectUse> uses;
  {
    const auto objects = layer.lock();
    add_all_acquired(layer, objects, uses);
  }
  for (const ObjectUse& use : uses) {
    // A command that we do not see cannot be made to wait for the copy, so wait for it here.
    for (const EventRef& copied : copy_from_gl(layer, nullptr, {use.shared})) {
      cl_event handle = copied.get();
      if (!use.shared->context->waits_on_user_event())
        device::sleep_until_ended(layer.next(), {&handle, 1}, {.give_up_after = policies::kMaxOwnWait});
    }
    mark_written(layer, *use.shared);
  }
}

void install_use_tracking(api::Table& top, SharingLayer& layer) { api::intercept(top, layer); }

}  // namespace backstall::opencl::gl_sharing
