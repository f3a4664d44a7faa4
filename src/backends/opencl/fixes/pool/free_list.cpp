#include "backends/opencl/fixes/pool/free_list.hpp"

#include <algorithm>

#include "runtime/fix_status.hpp"

namespace backstall::opencl::fixes {
namespace {

// Keeps the search short, and the hidden overhead of tiny objects small.
constexpr std::size_t kMaxShelved = 256;

}  // namespace

void FreeList::lend(cl_mem memory, const AllocationKey& key) {
  const std::lock_guard lock(mutex_);
  lent_[memory] = key;
}

std::optional<AllocationKey> FreeList::take_back(cl_mem memory) {
  const std::lock_guard lock(mutex_);
  const auto loan = lent_.extract(memory);
  return loan ? std::optional(loan.mapped()) : std::nullopt;
}

void FreeList::put(PooledObject shelved) {
  const std::lock_guard lock(mutex_);
  shelved_.push_back(std::move(shelved));
  shelved_bytes_ += shelved_.back().shape.bytes();
  runtime::raise_to(runtime::status_of(Fix::kPool).peak_device_bytes, shelved_bytes_);
}

PooledObject FreeList::remove(const std::deque<PooledObject>::iterator& place) {
  PooledObject shelved = std::move(*place);
  shelved_.erase(place);
  shelved_bytes_ -= shelved.shape.bytes();
  return shelved;
}

std::optional<PooledObject> FreeList::take(const AllocationKey& key) {
  const std::lock_guard lock(mutex_);
  const auto match = std::ranges::find(shelved_, key, &PooledObject::key);
  return match != shelved_.end() ? std::optional(remove(match)) : std::nullopt;
}

void FreeList::note_live_bytes(std::uint64_t live_bytes) {
  const std::lock_guard lock(mutex_);
  program_peak_ = std::max(program_peak_, live_bytes - std::min(live_bytes, shelved_bytes_));
}

std::vector<PooledObject> FreeList::make_room(std::uint64_t live_bytes, std::uint64_t bytes) {
  std::vector<PooledObject> evicted;
  const std::lock_guard lock(mutex_);
  const std::uint64_t programs_own =
      live_bytes - std::min(live_bytes, shelved_bytes_) + std::min(bytes, program_peak_);
  while (!shelved_.empty() &&
         (programs_own + shelved_bytes_ > program_peak_ || shelved_.size() > kMaxShelved)) {
    evicted.push_back(remove(shelved_.begin()));
  }
  return evicted;
}

std::vector<PooledObject> FreeList::take_all(cl_context context) {
  std::vector<PooledObject> taken;
  const std::lock_guard lock(mutex_);
  for (std::size_t i = shelved_.size(); i-- > 0;) {
    if (context == nullptr || shelved_[i].key.context == context) {
      taken.push_back(remove(shelved_.begin() + static_cast<std::ptrdiff_t>(i)));
    }
  }
  return taken;
}

}  // namespace backstall::opencl::fixes
