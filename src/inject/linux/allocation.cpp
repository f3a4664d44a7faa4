// Makes the injected library allocate from a private heap. These operators are not exported, so the program
// keeps its own. A sanitizer's build keeps the sanitizer's.

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>

#include "runtime/private_heap.hpp"

namespace {

using backstall::runtime::PrivateHeap;

// Leak checkers search static memory for pointers, but not a mapping. Untouched pages cost nothing.
alignas(PrivateHeap::kAlignment) constinit std::array<std::byte, 8 << 20> heap_arena{};
constinit PrivateHeap private_heap(heap_arena);

}  // namespace

// NOLINTBEGIN(cppcoreguidelines-no-malloc): what the private heap has no room for comes from the C library.
void* operator new(std::size_t size, std::align_val_t wanted) {
  const auto alignment = std::max(static_cast<std::size_t>(wanted), PrivateHeap::kAlignment);
  void* memory = private_heap.allocate(size, alignment);
  if (const std::size_t rounded = (size / alignment + 1) * alignment; memory == nullptr && rounded > size)
    memory = std::aligned_alloc(alignment, rounded);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept {
  if (!private_heap.release(memory)) std::free(memory);
}
// NOLINTEND(cppcoreguidelines-no-malloc)

void* operator new(std::size_t size) {
  return operator new (size, std::align_val_t{PrivateHeap::kAlignment});
}
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { operator delete(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}

#endif
