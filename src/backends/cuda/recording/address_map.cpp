#include "backends/cuda/recording/address_map.hpp"

#include <algorithm>

namespace backstall::cuda::recording {

const MemoryReference* AddressMap::covering(MemoryReference::Space space, std::uint64_t key) const {
  const Entries& entries = spaces_.at(space);
  const auto after = entries.upper_bound(key);
  if (after == entries.begin()) return nullptr;
  const MemoryReference& reference = std::prev(after)->second.reference;
  return key - reference.key < reference.size ? &reference : nullptr;
}

void AddressMap::insert(const MemoryReference& reference) {
  Entries& entries = spaces_.at(reference.space);
  const MemoryReference* old = covering(reference.space, reference.key);
  if (old == nullptr || old->key != reference.key || old->block != reference.block) {
    entries.erase(entries.lower_bound(old != nullptr ? old->key : reference.key),
                  entries.upper_bound(reference.key + std::max<std::uint64_t>(reference.size, 1) - 1));
  }
  ++entries.try_emplace(reference.key, Entry{reference}).first->second.count;
}

void AddressMap::add(const MemoryReference& reference) {
  const std::lock_guard lock(mutex_);
  insert(reference);
  ++reference.block->references;
}

bool AddressMap::add_alias(MemoryReference alias, MemoryReference::Space space, std::uint64_t key) {
  const std::lock_guard lock(mutex_);
  const MemoryReference* known = covering(space, key);
  if (known == nullptr) return false;
  alias.block = known->block;
  insert(alias);
  ++alias.block->references;
  return true;
}

std::optional<AddressMap::Place> AddressMap::find(MemoryReference::Space space, std::uint64_t key) const {
  const std::lock_guard lock(mutex_);
  const MemoryReference* reference = covering(space, key);
  if (reference == nullptr) return std::nullopt;
  return Place{*reference->block, reference->offset + (key - reference->key)};
}

void AddressMap::count_open_download(std::uint64_t address, int change) {
  const std::lock_guard lock(mutex_);
  constexpr int kMaxCount = 1 << 30;
  if (const MemoryReference* reference = covering(MemoryReference::kAddress, address))
    reference->block->open_downloads = std::clamp(reference->block->open_downloads + change, 0, kMaxCount);
}

MemoryReferences AddressMap::take(MemoryReference::Space space, std::uint64_t key, std::uint64_t size) {
  MemoryReferences taken;
  const std::lock_guard lock(mutex_);
  Entries& entries = spaces_.at(space);
  for (auto entry = entries.lower_bound(key); entry != entries.end() && entry->first - key < size;) {
    taken.push_back(entry->second.reference);
    entry = --entry->second.count == 0 ? entries.erase(entry) : std::next(entry);
  }
  return taken;
}

MemoryReferences AddressMap::take_all_of(CUcontext context) {
  MemoryReferences taken;
  const std::lock_guard lock(mutex_);
  for (Entries& entries : spaces_) {
    std::erase_if(entries, [&](const auto& each) {
      const auto& [reference, count] = each.second;
      if (reference.block->context == context) taken.insert(taken.end(), count, reference);
      return reference.block->context == context;
    });
  }
  return taken;
}

void AddressMap::restore(const MemoryReferences& references) {
  const std::lock_guard lock(mutex_);
  for (const MemoryReference& reference : references) insert(reference);
}

std::vector<MemoryBlock> AddressMap::drop(const MemoryReferences& references) {
  std::vector<MemoryBlock> freed;
  const std::lock_guard lock(mutex_);
  for (const MemoryReference& reference : references) {
    if (--reference.block->references == 0) freed.push_back(*reference.block);
  }
  return freed;
}

}  // namespace backstall::cuda::recording
