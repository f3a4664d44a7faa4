// Capturing the calling thread's call stack.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace backstall::platform {

// The return addresses on the calling thread's stack, innermost first.
class StackWalk {
 public:
  static constexpr std::size_t kMaxDepth = 28;

  // Takes the frames above `floor`, which is the address of a frame of the caller's own.
  static StackWalk from(const void* floor);

  // Whether a new walk from `floor` would give the same addresses. This check takes nanoseconds, and a walk
  // takes microseconds.
  [[nodiscard]] bool still_holds(const void* floor) const;

  [[nodiscard]] std::span<const std::uintptr_t> addresses() const {
    return std::span(addresses_).first(depth_);
  }

 private:
  std::array<std::uintptr_t, kMaxDepth> addresses_{};
  std::array<const std::uintptr_t*, kMaxDepth> slots_{};  // Where on the stack each address is stored.
  std::size_t depth_ = 0;
  const void* floor_ = nullptr;
  bool slots_known_ = true;
};

}  // namespace backstall::platform
