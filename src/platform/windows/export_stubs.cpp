#include "platform/windows/export_stubs.hpp"

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>

#include "platform/caller_state.hpp"
#include "platform/exit.hpp"
#include "platform/windows/nearby_memory.hpp"

// A stub that is not bound jumps here with its slot in r11. This saves the registers that hold the call's
// arguments, asks where the call goes, and jumps there.
extern "C" void backstall_unbound_stub();
asm(R"(
  .text
  .globl backstall_unbound_stub
  .seh_proc backstall_unbound_stub
backstall_unbound_stub:
  sub $0x88, %rsp
  .seh_stackalloc 0x88
  .seh_endprologue
  mov %rcx, 0x20(%rsp)
  mov %rdx, 0x28(%rsp)
  mov %r8, 0x30(%rsp)
  mov %r9, 0x38(%rsp)
  movups %xmm0, 0x40(%rsp)
  movups %xmm1, 0x50(%rsp)
  movups %xmm2, 0x60(%rsp)
  movups %xmm3, 0x70(%rsp)
  mov %r11, %rcx
  call backstall_bind_stub
  mov 0x20(%rsp), %rcx
  mov 0x28(%rsp), %rdx
  mov 0x30(%rsp), %r8
  mov 0x38(%rsp), %r9
  movups 0x40(%rsp), %xmm0
  movups 0x50(%rsp), %xmm1
  movups 0x60(%rsp), %xmm2
  movups 0x70(%rsp), %xmm3
  add $0x88, %rsp
  rex.W jmp *%rax
  .seh_endproc
)");

extern "C" [[gnu::used]] void* backstall_bind_stub(backstall::platform::ExportStubs::Slot* slot) noexcept {
  return slot->stubs->bind(*slot);
}

namespace backstall::platform {
namespace {

constexpr std::size_t kStubBytes = 16;
constexpr std::size_t kStubPageBytes = 4096;

// lea r11, [rip + slot]; jmp [r11]. No argument is passed in r11, and no caller expects it to be kept.
void write_stub(std::byte* code, const ExportStubs::Slot& slot) {
  constexpr std::array<std::uint8_t, 10> kCode{0x4C, 0x8D, 0x1D, 0, 0, 0, 0, 0x41, 0xFF, 0x23};
  const auto distance = static_cast<std::int32_t>(reinterpret_cast<const std::byte*>(&slot) - (code + 7));
  std::memcpy(code, kCode.data(), kCode.size());
  std::memcpy(code + 3, &distance, sizeof distance);
}

}  // namespace

ExportStubs* ExportStubs::install(const PeImage& library, const ExportHooks& hooks, bool was_in_use) {
  const auto is_function = [&](const char* name, DWORD offset) {
    return hooks.wants_function(name) && !library.is_forwarded(offset);
  };
  std::size_t count = 0;
  bool can_be_bypassed = was_in_use;
  library.for_each_export([&](const char* name, DWORD offset) {
    count += is_function(name, offset) ? 1 : 0;
    can_be_bypassed |= hooks.wants_function(name) && library.is_forwarded(offset);
  });
  if (count == 0) return nullptr;

  // The code and the slots are on pages of their own, so that no page is both writable and executable.
  const std::size_t code_bytes = (count * kStubBytes / kStubPageBytes + 1) * kStubPageBytes;
  auto* code = static_cast<std::byte*>(
      allocate_within_reach(GetCurrentProcess(), library.bytes(),
                            code_bytes + sizeof(ExportStubs) + count * sizeof(Slot), SearchFrom::kFarEnd));
  if (code == nullptr) return nullptr;
  auto* slots = reinterpret_cast<Slot*>(code + code_bytes + sizeof(ExportStubs));
  auto* stubs = new (code + code_bytes) ExportStubs(library, hooks, code, {slots, count});
  std::size_t index = 0;
  library.for_each_export([&](const char* name, DWORD offset) {
    if (!is_function(name, offset)) return;
    write_stub(code + index * kStubBytes,
               *new (slots + index) Slot{{}, name, library.at<void>(offset), stubs});
    ++index;
  });
  stubs->unbind();
  if (DWORD before = 0; VirtualProtect(code, code_bytes, PAGE_EXECUTE_READ, &before) == 0) {
    stubs->free_if_unused();
    return nullptr;
  }
  FlushInstructionCache(GetCurrentProcess(), code, code_bytes);

  library.for_each_export([&](const char* name, DWORD& offset) {
    const auto* stub = static_cast<std::byte*>(stubs->stub_for(library.at<void>(offset), name));
    if (stub != nullptr && !write_protected(offset, static_cast<DWORD>(stub - library.bytes().data())))
      can_be_bypassed = true;
  });
  if (can_be_bypassed) stubs->note_bypass();
  return stubs;
}

void ExportStubs::free_if_unused() {
  if (reference_ == nullptr) VirtualFree(code_, 0, MEM_RELEASE);
}

void* ExportStubs::stub_for(const void* real, const char* name) const {
  // A linker may give one address to several functions whose code is the same.
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].real == real && (name == nullptr || std::strcmp(slots_[i].name, name) == 0))
      return code_ + i * kStubBytes;
  }
  return nullptr;
}

void* ExportStubs::real_behind(const void* address) const {
  const std::size_t index =
      (reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(code_)) / kStubBytes;
  return index < slots_.size() ? slots_[index].real : nullptr;
}

void ExportStubs::unbind() {
  for (Slot& slot : slots_) slot.target = reinterpret_cast<void*>(backstall_unbound_stub);
}

void* ExportStubs::bind(Slot& slot) noexcept {
  const SavedErrorState saved;
  const Library* known = reference_;
  // No lock, as another thread may come here while it holds the loader's, which this needs. A process that
  // is ending unloads nothing, and its heap may be locked for good.
  if (known == nullptr && !other_threads_were_killed()) {
    try {
      auto own = std::make_unique<Library>(Library::already_loaded(library_containing(slot.real)));
      if (*own && reference_.compare_exchange_strong(known, own.get())) known = own.release();
    } catch (const std::bad_alloc&) {
      note_bypass();
    }
  }
  void* target = known != nullptr ? hooks_.bind({*known, slot.name, slot.real, can_be_bypassed_}) : nullptr;
  if (target == nullptr) return slot.real;
  slot.target = target;
  return target;
}

}  // namespace backstall::platform
