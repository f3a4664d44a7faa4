// Keeps a spool from growing: it moves what is still needed of the oldest extents into the history, and
// offers their space to the program's processes again. It runs in the launcher, so the program never waits
// for it. If it falls behind, the spool grows and loses nothing.

#pragma once

#include <deque>
#include <string>

#include "trace/spool_history.hpp"

namespace backstall::trace {

struct Retention {
  Nanos from = 0;           // Earlier calls are not wanted.
  std::uint64_t bytes = 0;  // The room for the newest calls; 0 keeps all.

  [[nodiscard]] bool drops_calls() const { return from > 0 || bytes > 0; }
};

class SpoolRecycler {
 public:
  // Make it before the program starts. `file` and `header` must outlive it.
  SpoolRecycler(std::string folder, const platform::File& file, SpoolHeader& header, Retention retention);

  // Call it every few milliseconds, until it returns false.
  bool recycle(Nanos now);

  [[nodiscard]] SavedHistory history() const { return history_.saved(); }

 private:
  [[nodiscard]] std::uint64_t bytes_in_use() const;
  void absorb_oldest(Nanos now, std::uint64_t excess);
  void save_history() const;
  void offer_free_extents();

  std::string folder_;
  const platform::File& file_;
  SpoolHeader& header_;
  Retention retention_;
  std::uint64_t max_bytes_;  // The limit for what is recorded after `retention_.from`.
  bool has_begun_ = false;
  std::uint64_t extents_seen_ = 0;
  ExtentIndex index_;
  SpoolHistory history_;
  std::deque<std::uint64_t> free_;  // Offsets for which the header's list has no room yet.
};

}  // namespace backstall::trace
