// Finds the allocation behind an address or a handle, and knows when the last reference to it is gone.

#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "backends/cuda/api/cuda.hpp"
#include "trace/format/records.hpp"

namespace backstall::cuda::recording {

struct MemoryBlock {
  trace::Id id = 0;
  trace::MemoryKind kind = trace::MemoryKind::kDevice;
  CUdevice device = 0;
  CUcontext context = nullptr;  // Whose end frees it. Pooled and virtual memory outlive their context.
  std::uint64_t bytes = 0;
  bool is_pooled = false;
  bool is_readable = false;  // The host can read it quickly, and without moving pages.
  // Asynchronous copies into it that are not known to have ended.
  int open_downloads = 0;
  int references = 0;
};

// An allocation of virtual memory has a handle and any number of mappings, and lives while one of them does.
struct MemoryReference {
  // The driver numbers these independently.
  enum Space : std::uint8_t { kAddress, kVirtualHandle, kObject };
  Space space = kAddress;
  std::uint64_t key = 0;
  std::uint64_t size = 1;
  std::uint64_t offset = 0;  // Of a mapping's start in its block.
  std::shared_ptr<MemoryBlock> block;
};
using MemoryReferences = std::vector<MemoryReference>;

// Any thread may call these functions.
class AddressMap {
 public:
  struct Place {
    MemoryBlock block;
    std::uint64_t offset;
  };

  // Replaces whatever other block the map has there, which was then freed unseen.
  void add(const MemoryReference& reference);
  // Adds a reference to the block that another one leads to. False if there is no such block.
  bool add_alias(MemoryReference alias, MemoryReference::Space space, std::uint64_t key);
  [[nodiscard]] std::optional<Place> find(MemoryReference::Space space, std::uint64_t key) const;
  void count_open_download(std::uint64_t address, int change);

  // The driver may hand out an address again before its free has returned. So the references that start in
  // this range are taken out before the call, and are then either restored or dropped.
  MemoryReferences take(MemoryReference::Space space, std::uint64_t key, std::uint64_t size = 1);
  MemoryReferences take_all_of(CUcontext context);
  void restore(const MemoryReferences& references);
  // Returns the blocks that this has freed.
  std::vector<MemoryBlock> drop(const MemoryReferences& references);

 private:
  struct Entry {
    MemoryReference reference;
    int count = 0;  // A handle can be retained, and shared memory can be opened twice.
  };
  using Entries = std::map<std::uint64_t, Entry>;

  void insert(const MemoryReference& reference);
  [[nodiscard]] const MemoryReference* covering(MemoryReference::Space space, std::uint64_t key) const;

  mutable std::mutex mutex_;
  std::array<Entries, 3> spaces_;
};

}  // namespace backstall::cuda::recording
