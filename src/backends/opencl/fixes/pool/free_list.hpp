#pragma once

#include <deque>

#include "backends/opencl/fixes/pool/allocation_key.hpp"
#include "backends/opencl/state/fence.hpp"

namespace backstall::opencl::fixes {

struct UnfinishedFill {
  std::shared_ptr<api::Queue> queue;  // Releasing it might wait for the fill.
  api::Event event;
};

struct PooledObject {
  AllocationKey key;
  cl_mem memory = nullptr;
  api::MemoryShape shape;
  std::shared_ptr<ContextState> context;
  DeviceState* device = nullptr;
  Fence uses;
  UnfinishedFill unfinished_fill;
};

// The objects that the program has released and we keep. It never calls the driver.
class FreeList {
 public:
  // The program has got an object, new or reused, which we may shelve later.
  void lend(cl_mem memory, const AllocationKey& key);
  // Forgets the loan. Nothing if it was not one.
  std::optional<AllocationKey> take_back(cl_mem memory);

  void put(PooledObject shelved);
  // The oldest, whose uses are the likeliest to have ended.
  std::optional<PooledObject> take(const AllocationKey& key);

  // In these two, `live_bytes` includes what is on the shelf.
  void note_live_bytes(std::uint64_t live_bytes);
  // What must go so that `bytes` more fit under the most that the program itself has ever held.
  std::vector<PooledObject> make_room(std::uint64_t live_bytes, std::uint64_t bytes);
  // Null takes all.
  std::vector<PooledObject> take_all(cl_context context);

 private:
  PooledObject remove(const std::deque<PooledObject>::iterator& place);

  std::mutex mutex_;
  std::unordered_map<cl_mem, AllocationKey> lent_;
  std::deque<PooledObject> shelved_;
  std::uint64_t shelved_bytes_ = 0;
  std::uint64_t program_peak_ = 0;
};

}  // namespace backstall::opencl::fixes
