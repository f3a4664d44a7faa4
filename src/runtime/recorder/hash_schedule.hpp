// Decides which transfers are hashed in full. That takes about as long as the transfer itself, so it proves a
// few repeats and round trips at each call site. The analysis infers the others from their samples.

#pragma once

#include <array>
#include <cstdint>

#include "base/time.hpp"

namespace backstall::runtime {

// A call site gets a check at its 1st, 4th, 16th (and so on) transfer that looks repeated. A check is two
// full hashes of transfers with the same sample. Further transfers are hashed while that takes under 0.5% of
// the run.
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
  struct Site {
    std::uint64_t key = 0;
    std::uint32_t candidates = 0;  // Its transfers that looked repeated.
    std::uint8_t tries = 0;        // How many first hashes the open check may still take.
    bool check_is_open = false;
    bool comes_back = false;  // One of its downloads has been uploaded again.

    void count_candidate();
  };
  // All transfers with one sample.
  struct Content {
    std::uint64_t key = 0;
    std::uint64_t download_site = 0;  // Of a download that has not been uploaded since, or 0.
    std::uint8_t hashed_uploads = 0;  // Up to 2.
    bool uploaded = false;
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

  bool ends_round_trip(Content& content);
  bool admit_check(Site& site, bool completes_it, Nanos now) const;
  bool admit_extra(std::uint64_t bytes, bool is_urgent, Nanos now);

  Table<Site> sites_;
  Table<Content> contents_;
  Nanos spent_ = 0;
  std::uint64_t bytes_hashed_ = 0;
  Nanos extras_paid_until_ = -kSecond;
};

}  // namespace backstall::runtime
