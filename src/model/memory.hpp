// Works out how much device memory a run owned, held and needed, and when.

#pragma once

#include "model/run.hpp"
#include "plan/lifetimes.hpp"

namespace backstall::model {

// Three views of each allocation's life, by its index. What takes no device memory has no bytes in them.
class MemoryUse {
 public:
  explicit MemoryUse(const Run& run);
  MemoryUse(const MemoryUse&) = delete;
  MemoryUse& operator=(const MemoryUse&) = delete;

  // From the creation of the first object that is alive at the peak, until the first of those is freed.
  [[nodiscard]] Interval around_peak() const;

  // `needed` as a timeline shows it. With one in-order queue, `needed` goes by the times of the calls, which
  // may be far ahead of the device. Here each such time waits for the commands that were enqueued before it.
  [[nodiscard]] plan::Lifetimes needed_on_device() const;

  plan::Lifetimes owned;   // From its creation to the program's last release.
  plan::Lifetimes held;    // Like `owned`, but also until the queued work that uses it has ended.
  plan::Lifetimes needed;  // From its first use to its last; as owned, where uses are invisible.
  plan::Peak owned_peak;
  plan::Peak held_peak;
  plan::Peak needed_peak;
  std::optional<plan::Peak>
      driver_peak;  // By the driver's count, where it gives one. Other programs are in it too.
  std::uint64_t bytes_with_unknown_uses = 0;  // At the peak.

 private:
  // What an allocation's own fields do not tell of its lifetimes.
  struct Ends {
    Nanos needed = 0;
    Index last_owner = 0;       // Itself, or the view of it that was released last.
    Index last_to_end = kNone;  // Of the commands that use it.
  };

  void follow_uses();
  [[nodiscard]] bool has_unknown_uses(const Allocation& allocation) const;
  [[nodiscard]] Nanos owned_until(Index index) const;
  [[nodiscard]] plan::Lifetime owned_lifetime(Index index) const;
  [[nodiscard]] plan::Lifetime held_lifetime(Index index) const;
  [[nodiscard]] plan::Lifetime needed_lifetime(Index index) const;

  const Run& run_;
  std::vector<bool> hides_uses_;  // By API.
  std::vector<Ends> ends_;
};

// Allocations of one kind and size from one place.
struct AllocationGroup {
  Index example = 0;
  std::uint32_t count = 0;
  std::uint64_t bytes = 0;
};

// Largest first.
ReallocVector<AllocationGroup> group_allocations(const Run& run, ReallocVector<Index> allocations);
ReallocVector<Index> alive_at(const plan::Lifetimes& lifetimes, Nanos time);

// Such as "3636x5520 image".
std::string describe(const Run& run, const Allocation& allocation);

}  // namespace backstall::model
