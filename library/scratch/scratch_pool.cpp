#include "library/scratch/scratch_pool.hpp"

#include <algorithm>

#include "library/common/size_text.hpp"

namespace backstall {

using library::scratch::Chunk;

Scratch::Pool::Pool(std::unique_ptr<library::scratch::ScratchDevice> device, std::uint64_t budget)
    : device_(std::move(device)), budget_(budget) {}

Scratch::Pool::~Pool() {
  try {
    if (chunks_.empty()) return;
    finish();
    chunks_.clear();
    finish();
  } catch (const Error&) {
    return;  // A device that has failed no longer uses the memory.
  }
}

std::uint64_t Scratch::Pool::footprint(std::uint64_t bytes) const {
  const std::uint64_t granularity = device_->granularity();
  // OpenCL and OpenGL refuse empty buffers and ranges, so an empty block takes room too.
  return ((std::clamp<std::uint64_t>(bytes, 1, UINT64_MAX / 2) - 1) / granularity + 1) * granularity;
}

std::uint64_t Scratch::Pool::held_bytes() const {
  std::uint64_t held = 0;
  for (const Chunk& chunk : chunks_) held += chunk.bytes;
  return held;
}

void Scratch::Pool::add(Place& place) {
  const std::uint64_t bytes = footprint(place.size);
  if (live_ + bytes > budget_) throw BudgetTooSmall(budget_, live_ + bytes);
  const std::uint64_t largest = device_->max_allocation() / device_->granularity() * device_->granularity();
  if (bytes > largest) {
    throw Error("a block of " + library::size_text(bytes) +
                " is more than the device allows in one allocation, " + library::size_text(largest));
  }
  if (!fit_into_gap(place)) {
    allowance_ = std::max(allowance_, live_ + bytes);
    reclaim_down_to(allowance_ - bytes);
    // Allocate all that is allowed. That merges the reclaimed memory into one chunk, so a repeated pattern of
    // blocks soon fits without further allocations.
    try {
      put(place, allocate(std::min(allowance_ - held_bytes(), largest)), 0);
    } catch (const Error&) {
      trim();
      put(place, allocate(bytes), 0);
    }
  }
  live_ += bytes;
  allowance_ = std::max(allowance_, live_);
}

void Scratch::Pool::remove(Place& place) noexcept {
  live_ -= footprint(place.size);
  if (place.chunk == nullptr) return;
  place.chunk->used -= footprint(place.size);
  place.chunk->places.erase(place.offset);
}

bool Scratch::Pool::fit_into_gap(Place& place) {
  struct Gap {
    Chunk* chunk = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t bytes = UINT64_MAX;
  } best;
  for (Chunk& chunk : chunks_) {
    std::uint64_t start = 0;
    const auto gap_until = [&](std::uint64_t end) {
      if (end - start >= footprint(place.size) && end - start < best.bytes)
        best = {&chunk, start, end - start};
    };
    for (const auto& [offset, other] : chunk.places) {
      gap_until(offset);
      start = offset + footprint(other->size);
    }
    gap_until(chunk.bytes);
  }
  if (best.chunk != nullptr) put(place, *best.chunk, best.offset);
  return best.chunk != nullptr;
}

void Scratch::Pool::put(Place& place, Chunk& chunk, std::uint64_t offset) const {
  chunk.places[offset] = &place;
  chunk.used += footprint(place.size);
  place.chunk = &chunk;
  place.offset = offset;
}

Chunk& Scratch::Pool::allocate(std::uint64_t bytes) {
  chunks_.push_back({device_->allocate(bytes), bytes});
  peak_ = std::max(peak_, held_bytes());
  return chunks_.back();
}

void Scratch::Pool::release(Chunk& chunk) {
  // Queued work would keep the memory alive.
  finish();
  std::erase_if(unordered_, [&](const Access& access) { return access.chunk == &chunk; });
  chunk.storage->decommit();
  chunks_.remove_if([&](const Chunk& each) { return &each == &chunk; });
  // An OpenGL driver may delay a deletion until it processes further commands, which this wait makes it do.
  finish();
}

void Scratch::Pool::reclaim_down_to(std::uint64_t bytes) {
  while (held_bytes() > bytes) {
    // Start with the chunk that has the fewest bytes to move.
    Chunk& chunk = *std::ranges::min_element(
        chunks_, {}, [](const Chunk& each) { return each.used < each.bytes ? each.used : UINT64_MAX; });
    if (chunk.used == 0) {
      release(chunk);
    } else if (held_bytes() + chunk.used <= allowance_) {
      shrink_on_device(chunk);
    } else {
      shrink_through_host(chunk);
    }
  }
}

void Scratch::Pool::shrink_on_device(Chunk& chunk) {
  Chunk& smaller = allocate(chunk.used);
  device_->barrier();
  while (!chunk.places.empty()) {
    Place& place = *chunk.places.begin()->second;
    const std::uint64_t bytes = footprint(place.size);
    smaller.storage->copy_from(*chunk.storage, place.offset, smaller.used, bytes);
    chunk.places.erase(place.offset);
    chunk.used -= bytes;
    put(place, smaller, smaller.used);
  }
  release(chunk);
}

void Scratch::Pool::shrink_through_host(Chunk& chunk) {
  std::vector<std::pair<Place*, std::vector<std::byte>>> contents;
  device_->barrier();
  finish();
  for (const auto& [offset, place] : chunk.places) {
    contents.emplace_back(place, footprint(place->size));
    chunk.storage->download(offset, contents.back().second);
  }
  const std::uint64_t used = chunk.used;
  for (const auto& content : contents) content.first->chunk = nullptr;
  chunk.places.clear();
  chunk.used = 0;
  release(chunk);
  Chunk& smaller = allocate(used);
  for (const auto& [place, bytes] : contents) {
    smaller.storage->upload(smaller.used, bytes);
    put(*place, smaller, smaller.used);
  }
}

void Scratch::Pool::order(std::span<const Access> accesses) {
  constexpr std::size_t kMaxRemembered = 256;
  const auto conflicts = [this](const Access& later) {
    return std::ranges::any_of(unordered_, [&](const Access& earlier) {
      return earlier.chunk == later.chunk && (earlier.written || later.written) &&
             earlier.offset < later.offset + later.bytes && later.offset < earlier.offset + earlier.bytes;
    });
  };
  if (unordered_.size() > kMaxRemembered || std::ranges::any_of(accesses, conflicts)) {
    device_->barrier();
    unordered_.clear();
  }
  unordered_.insert(unordered_.end(), accesses.begin(), accesses.end());
}

void Scratch::Pool::finish() { device_->finish(); }

void Scratch::Pool::trim() {
  reclaim_down_to(live_);
  allowance_ = live_;
}

}  // namespace backstall
