// Scratch: temporary device memory that is reused from pass to pass within a budget.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backstall/error.hpp"

namespace backstall {

// Device memory that passes take and give back. It never holds more than the most that was taken at one time.
// Make an OpenClScratch or an OpenGlScratch, and use it and its blocks from one thread at a time.
class BACKSTALL_API Scratch {
 public:
  class Pool;
  struct Place;

  // A range of device memory, whose content is undefined at first. It may be given back as soon as the last
  // command that uses it has been issued.
  class BACKSTALL_API Block {
   public:
    Block() noexcept;
    Block(Block&& other) noexcept;
    Block& operator=(Block&& other) noexcept;
    ~Block();

    void give_back() noexcept;
    [[nodiscard]] std::size_t size() const noexcept;

   private:
    friend class Scratch;
    std::unique_ptr<Place> place_;
  };

  struct Use {
    const Block* block = nullptr;
    bool written = false;
  };

  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  // Throws BudgetTooSmall if this block and those not yet given back would exceed the budget.
  [[nodiscard]] Block take(std::size_t bytes);
  // What a block of that size counts against the budget.
  [[nodiscard]] std::uint64_t footprint(std::size_t bytes) const noexcept;

  // These run after the passes issued so far, and return when the host memory may be used again.
  void upload(const Block& block, std::size_t offset, std::span<const std::byte> bytes);
  void download(const Block& block, std::size_t offset, std::span<std::byte> bytes);

  // Sleeps until the device has done all that was issued.
  void finish();
  // Returns all memory that holds no block to the system.
  void trim();

  [[nodiscard]] std::uint64_t held_bytes() const noexcept;
  [[nodiscard]] std::uint64_t peak_bytes() const noexcept;

 protected:
  explicit Scratch(std::shared_ptr<Pool> pool) noexcept;
  Scratch(Scratch&& other) noexcept;
  Scratch& operator=(Scratch&& other) noexcept;
  ~Scratch();

  // Makes the next command wait for the earlier uses that conflict with `uses`.
  std::vector<const Place*> begin_pass(const std::vector<Use>& uses);

 private:
  std::shared_ptr<Pool> pool_;
};

inline Scratch::Use reads(const Scratch::Block& block) { return {&block, false}; }
// Also for a block that is both read and written.
inline Scratch::Use writes(const Scratch::Block& block) { return {&block, true}; }

}  // namespace backstall
