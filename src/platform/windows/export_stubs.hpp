// The stubs that stand for one DLL's functions. Each is a jump through a slot, as in a delayed import.
//
// All but `bind` may run inside the loader, so they call only the memory manager and take no lock of the
// heap.

#pragma once

#include <atomic>
#include <cstddef>
#include <span>

#include "platform/windows/export_hooks.hpp"
#include "platform/windows/pe_image.hpp"

namespace backstall::platform {

// It lives in the memory that holds the stubs' code.
class ExportStubs {
 public:
  struct Slot {
    std::atomic<void*> target;  // The stub's code relies on this being first.
    const char* name;
    void* real;
    ExportStubs* stubs;
  };

  // Points the exports that `hooks` wants at new stubs. Null if it wants none, or if there is no memory.
  static ExportStubs* install(const PeImage& library, const ExportHooks& hooks, bool was_in_use);
  // For a DLL that has been unloaded. The stubs stay if any was ever called.
  void free_if_unused();

  [[nodiscard]] const PeImage& library() const { return library_; }
  // The stub for an import that is bound to `real`, or null. `name` is null for an import by number.
  [[nodiscard]] void* stub_for(const void* real, const char* name) const;
  // Null unless `address` is one of these stubs.
  [[nodiscard]] void* real_behind(const void* address) const;
  void note_bypass() { can_be_bypassed_ = true; }

  // Makes each stub ask for its target again.
  void unbind();
  // Runs on a stub's first call, and returns where that call goes.
  void* bind(Slot& slot) noexcept;

 private:
  ExportStubs(const PeImage& library, const ExportHooks& hooks, std::byte* code, std::span<Slot> slots)
      : library_(library), hooks_(hooks), code_(code), slots_(slots) {}

  PeImage library_;
  const ExportHooks& hooks_;
  std::byte* code_;
  std::span<Slot> slots_;
  std::atomic<bool> can_be_bypassed_{false};
  std::atomic<const Library*> reference_{nullptr};  // Made by the first call, and never destroyed.
};

}  // namespace backstall::platform
