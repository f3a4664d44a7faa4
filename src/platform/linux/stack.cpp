#include "platform/stack.hpp"

#include <unwind.h>

namespace backstall::platform {
namespace {

#if defined(__x86_64__)
constexpr bool kCallsPushTheirReturn = true;
#else
constexpr bool kCallsPushTheirReturn = false;
#endif

}  // namespace

StackWalk StackWalk::from(const void* floor) {
  StackWalk walk;
  walk.floor_ = floor;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* state) {
        auto& taken = *static_cast<StackWalk*>(state);
        const std::uintptr_t address = _Unwind_GetIP(context);
        if (taken.depth_ == kMaxDepth || address == 0) return _URC_END_OF_STACK;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses.
        const auto* slot = reinterpret_cast<const std::uintptr_t*>(_Unwind_GetCFA(context)) - 1;
        if (taken.depth_ == 0 && slot < taken.floor_) return _URC_NO_REASON;
        // A signal handler's frame, for one, keeps its return address elsewhere.
        taken.slots_known_ = kCallsPushTheirReturn && taken.slots_known_ && *slot == address;
        taken.addresses_.at(taken.depth_) = address;
        taken.slots_.at(taken.depth_++) = slot;
        return _URC_NO_REASON;
      },
      &walk);
  return walk;
}

}  // namespace backstall::platform
