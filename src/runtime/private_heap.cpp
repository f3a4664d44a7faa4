#include "runtime/private_heap.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

namespace backstall::runtime {

auto PrivateHeap::FreeList::pop() -> FreeBlock* {
  if (first.load(std::memory_order_relaxed) == nullptr || is_popping.exchange(true)) return nullptr;
  FreeBlock* block = first.load();
  while (block != nullptr && !first.compare_exchange_weak(block, block->next)) {
  }
  is_popping.store(false, std::memory_order_release);
  return block;
}

std::byte* PrivateHeap::take_from_arena(std::size_t size) {
  std::size_t used = used_.load();
  do {
    if (size > arena_.size() - used) return nullptr;
  } while (!used_.compare_exchange_weak(used, used + size));
  return arena_.data() + used;
}

void* PrivateHeap::allocate(std::size_t size, std::size_t alignment) noexcept {
  constexpr std::size_t kMaxBlock = std::size_t{1} << kMaxSizeClass;
  alignment = std::max(alignment, kAlignment);
  if (size >= kMaxBlock || alignment > kMaxBlock - size - 1) return nullptr;
  const auto size_class =
      static_cast<std::uint32_t>(std::bit_width(std::max<std::size_t>(size, 1) + alignment - 1));
  auto* block = reinterpret_cast<std::byte*>(free_lists_.at(size_class).pop());
  if (block == nullptr) block = take_from_arena(std::size_t{1} << size_class);
  if (block == nullptr) return nullptr;
  const Header header{size_class, static_cast<std::uint32_t>(
                                      alignment - reinterpret_cast<std::uintptr_t>(block) % alignment)};
  std::memcpy(block + header.offset - sizeof header, &header, sizeof header);
  return block + header.offset;
}

bool PrivateHeap::release(void* memory) noexcept {
  const auto place =
      reinterpret_cast<std::uintptr_t>(memory) - reinterpret_cast<std::uintptr_t>(arena_.data());
  if (place >= arena_.size()) return false;
  Header header{};
  std::memcpy(&header, arena_.data() + place - sizeof header, sizeof header);
  std::atomic<FreeBlock*>& first = free_lists_.at(header.size_class).first;
  auto* block = new (arena_.data() + place - header.offset) FreeBlock{first.load()};
  while (!first.compare_exchange_weak(block->next, block)) {
  }
  return true;
}

}  // namespace backstall::runtime
