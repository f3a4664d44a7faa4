// Decides which transfers are hashed in full. That takes about as long as the transfer itself, so it proves a
// few repeats and round trips at each call site. The analysis infers the others from their samples.

#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/time.hpp"

namespace backstall::runtime {

// A check is two full hashes of transfers that have the same sample. One falls due at a call site's 1st, 4th,
// 16th (and so on) transfer that looks repeated, and waits until hashing has taken under 2% of the time. A
// site's first check does not wait, nor does one later hash of a repeat. Up to 0.5% of the time goes to extra
// hashes.
class HashSchedule {
 public:
  struct Transfer {
    std::uint64_t site;    // Of the call. Transfers of different sizes have different sites.
    std::uint64_t sample;  // Not 0.
    std::uint64_t bytes;
  };

  bool admit_upload(const Transfer& upload, Nanos now);
  bool admit_download(const Transfer& download, Nanos now);
  // Call it after each hash that was admitted.
  void note_hash(std::uint64_t bytes, Nanos cost);

 private:
  static constexpr std::uint32_t kLateCandidate = 16;

  struct Site {
    std::uint64_t key = 0;
    std::uint32_t candidates = 0;  // Its transfers that looked repeated.
    std::uint8_t tries = 0;        // How many first hashes the open check may still take.
    std::uint8_t hashes = 0;       // Of its checks: up to 2 before the late candidate, and then 3.
    bool check_is_open = false;
    bool comes_back = false;  // One of its downloads has been uploaded again.

    void count_candidate();
    void count_hashes(int count);
  };
  // The transfers with one sample in one direction.
  struct Repeats {
    bool seen = false;
    std::uint8_t hashed = 0;  // Up to 2.
  };
  // All transfers with one sample.
  struct Content {
    std::uint64_t key = 0;
    std::uint64_t download_site = 0;  // Of a download that has not been uploaded since, or 0.
    Repeats uploads;
    Repeats downloads;
    bool download_hashed = false;
  };

  // A table of fixed size, in which a new key may evict an old one. That can hide a repeat, but cannot invent
  // one.
  template <class Entry>
  class Table {
   public:
    Entry& operator[](std::uint64_t key) {
      Entry& entry = entries_[(key * 0x9e3779b97f4a7c15ULL) >> 52];
      if (entry.key != key) entry = {key};
      return entry;
    }

   private:
    std::array<Entry, 4096> entries_{};
  };

  bool admit_repeat(const Transfer& transfer, Site& site, Repeats& repeats, Nanos now);
  Nanos time_since_first(Nanos now);
  [[nodiscard]] Nanos cost_of(std::uint64_t bytes) const;
  bool affords_check(std::uint64_t bytes, bool is_free, Nanos now);
  bool admit_extra(std::uint64_t bytes, bool is_urgent, Nanos now);

  Table<Site> sites_;
  Table<Content> contents_;
  std::optional<Nanos> first_transfer_;
  Nanos spent_ = 0;
  std::uint64_t bytes_hashed_ = 0;
  Nanos extras_paid_until_ = -200 * kMillisecond;
};

}  // namespace backstall::runtime
