// The pool's list of released objects, and the limits that keep it under the program's own peak of memory.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace backstall::policies {

// An `Item` has a `key`, equal for objects that can replace each other, and `bytes()`. Items are handed back
// to the caller and never destroyed here, so the list does not call the driver under its lock.
template <class Item>
class FreeList {
 public:
  // This keeps the search short, and bounds the driver's hidden overhead for tiny objects.
  static constexpr std::size_t kMaxItems = 256;

  // Returns the bytes that are now in the list.
  std::uint64_t put(Item item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
    return bytes_ += items_.back().bytes();
  }

  // The oldest match, as its uses are the likeliest to have ended.
  template <class Key>
  std::optional<Item> take(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto match = std::ranges::find(items_, key, &Item::key);
    return match != items_.end() ? std::optional(remove(match)) : std::nullopt;
  }

  // Newest first.
  template <class Predicate>
  std::vector<Item> take_all(Predicate&& matches) {
    std::vector<Item> taken;
    const std::lock_guard lock(mutex_);
    for (std::size_t i = items_.size(); i-- > 0;) {
      if (matches(items_[i])) taken.push_back(remove(items_.begin() + static_cast<std::ptrdiff_t>(i)));
    }
    return taken;
  }

  // Call it after each allocation. Here and below, `live_bytes` includes the objects in the list.
  void note_live_bytes(std::uint64_t live_bytes) {
    const std::lock_guard lock(mutex_);
    program_peak_ = std::max(program_peak_, programs_share_of(live_bytes));
  }

  // The items to release so that `bytes` more fit under the most that the program itself has ever held.
  std::vector<Item> make_room(std::uint64_t live_bytes, std::uint64_t bytes) {
    std::vector<Item> evicted;
    const std::lock_guard lock(mutex_);
    const std::uint64_t needed = programs_share_of(live_bytes) + std::min(bytes, program_peak_);
    while (!items_.empty() && (needed + bytes_ > program_peak_ || items_.size() > kMaxItems))
      evicted.push_back(remove(items_.begin()));
    return evicted;
  }

 private:
  [[nodiscard]] std::uint64_t programs_share_of(std::uint64_t live_bytes) const {
    return live_bytes - std::min(live_bytes, bytes_);
  }

  Item remove(const typename std::deque<Item>::iterator& place) {
    Item item = std::move(*place);
    items_.erase(place);
    bytes_ -= item.bytes();
    return item;
  }

  std::mutex mutex_;
  std::deque<Item> items_;
  std::uint64_t bytes_ = 0;
  std::uint64_t program_peak_ = 0;
};

}  // namespace backstall::policies
