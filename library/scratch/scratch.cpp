// The public Scratch class and its blocks, for any API.

#include "library/scratch/scratch_pool.hpp"

namespace backstall {
namespace {

void check_within(const Scratch::Place& place, std::size_t offset, std::size_t bytes) {
  if (offset > place.size || bytes > place.size - offset)
    throw Error("a transfer passes the end of its block");
}

}  // namespace

Scratch::Block::Block() noexcept = default;
Scratch::Block::Block(Block&& other) noexcept = default;
Scratch::Block::~Block() { give_back(); }

Scratch::Block& Scratch::Block::operator=(Block&& other) noexcept {
  if (this != &other) {
    give_back();
    place_ = std::move(other.place_);
  }
  return *this;
}

void Scratch::Block::give_back() noexcept {
  if (place_) place_->pool->remove(*place_);
  place_.reset();
}

std::size_t Scratch::Block::size() const noexcept { return place_ ? place_->size : 0; }

Scratch::Scratch(std::shared_ptr<Pool> pool) noexcept : pool_(std::move(pool)) {}
Scratch::Scratch(Scratch&& other) noexcept = default;
Scratch& Scratch::operator=(Scratch&& other) noexcept = default;
Scratch::~Scratch() = default;

Scratch::Block Scratch::take(std::size_t bytes) {
  auto place = std::make_unique<Place>(Place{pool_, bytes});
  pool_->add(*place);
  Block block;
  block.place_ = std::move(place);
  return block;
}

std::uint64_t Scratch::footprint(std::size_t bytes) const noexcept { return pool_->footprint(bytes); }

std::vector<const Scratch::Place*> Scratch::begin_pass(const std::vector<Use>& uses) {
  std::vector<const Place*> places;
  std::vector<Pool::Access> accesses;
  for (const Use& use : uses) {
    const Place* place = use.block != nullptr ? use.block->place_.get() : nullptr;
    if (place == nullptr) throw Error("a block is used after it was given back");
    if (place->pool != pool_) throw Error("a block is from another scratch");
    if (place->chunk == nullptr) throw Error("a block was lost when the device ran out of memory");
    places.push_back(place);
    accesses.push_back({place->chunk, place->offset, footprint(place->size), use.written});
  }
  pool_->order(accesses);
  return places;
}

void Scratch::upload(const Block& block, std::size_t offset, std::span<const std::byte> bytes) {
  const Place& place = *begin_pass({writes(block)}).front();
  check_within(place, offset, bytes.size());
  // Sleep until the device is idle first, because the driver's own wait in the transfer may spin.
  finish();
  if (!bytes.empty()) place.chunk->storage->upload(place.offset + offset, bytes);
}

void Scratch::download(const Block& block, std::size_t offset, std::span<std::byte> bytes) {
  const Place& place = *begin_pass({reads(block)}).front();
  check_within(place, offset, bytes.size());
  finish();
  if (!bytes.empty()) place.chunk->storage->download(place.offset + offset, bytes);
}

void Scratch::finish() { pool_->finish(); }
void Scratch::trim() { pool_->trim(); }
std::uint64_t Scratch::held_bytes() const noexcept { return pool_->held_bytes(); }
std::uint64_t Scratch::peak_bytes() const noexcept { return pool_->peak_bytes(); }

}  // namespace backstall
