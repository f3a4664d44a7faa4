// Walks the stack by the unwind tables. RtlCaptureStackBackTrace would not tell where each address is stored.

#include "platform/stack.hpp"

#include <windows.h>

namespace backstall::platform {

StackWalk StackWalk::from(const void* floor) {
  StackWalk walk;
  walk.floor_ = floor;
  ULONG_PTR stack_begin = 0;
  ULONG_PTR stack_end = 0;
  GetCurrentThreadStackLimits(&stack_begin, &stack_end);
  CONTEXT context;
  RtlCaptureContext(&context);
  while (walk.depth_ < kMaxDepth) {
    DWORD64 base = 0;
    // Only generated code makes calls without having an entry, and its caller cannot be found.
    RUNTIME_FUNCTION* function = RtlLookupFunctionEntry(context.Rip, &base, nullptr);
    if (function == nullptr) break;
    const DWORD64 inner = context.Rsp;
    void* handler_data = nullptr;
    DWORD64 frame = 0;
    RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context.Rip, function, &context, &handler_data, &frame,
                     nullptr);
    // A coroutine's stack of the program's own making has no known end, so the walk must not go on in it.
    if (context.Rip == 0 || context.Rsp <= inner || context.Rsp <= stack_begin || context.Rsp > stack_end)
      break;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses.
    const auto* slot = reinterpret_cast<const std::uintptr_t*>(context.Rsp) - 1;
    if (walk.depth_ == 0 && slot < floor) continue;
    // An exception handler's frame, for one, keeps its return address elsewhere.
    walk.slots_known_ = walk.slots_known_ && *slot == context.Rip;
    walk.addresses_.at(walk.depth_) = context.Rip;
    walk.slots_.at(walk.depth_++) = slot;
  }
  return walk;
}

}  // namespace backstall::platform
