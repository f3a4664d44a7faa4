#include "runtime/recorder/hash_schedule.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace backstall::runtime {

void HashSchedule::Site::count_candidate() {
  ++candidates;
  const bool is_power_of_four = std::has_single_bit(candidates) && std::countr_zero(candidates) % 2 == 0;
  if (!is_power_of_four) return;
  check_is_open = true;
  // If each content is sent only twice, the first try comes too late, and the second meets a new content.
  tries = 2;
}

void HashSchedule::Site::count_hashes(int count) {
  hashes = static_cast<std::uint8_t>(std::min(hashes + count, candidates < kLateCandidate ? 2 : 3));
  if (tries > 0) --tries;
}

// The program's start-up earns no time, as that would be spent at once when its first transfers come.
Nanos HashSchedule::time_since_first(Nanos now) {
  if (!first_transfer_) first_transfer_ = now;
  return now - *first_transfer_;
}

Nanos HashSchedule::cost_of(std::uint64_t bytes) const {
  constexpr double kGuessedNanosPerByte = 0.15;
  return scaled(static_cast<Nanos>(bytes),
                bytes_hashed_ > 0 ? static_cast<double>(spent_) / static_cast<double>(bytes_hashed_)
                                  : kGuessedNanosPerByte);
}

bool HashSchedule::affords_check(std::uint64_t bytes, bool is_free, Nanos now) {
  // Even free hashes have a limit, for a program with many call sites.
  return is_free ? spent_ < 100 * kMillisecond + time_since_first(now) / 50
                 : spent_ + cost_of(bytes) < 5 * kMillisecond + time_since_first(now) / 50;
}

// The time for a hash is saved up first. One that is not urgent leaves enough for two that are, so that a
// frequent content cannot keep a rarer one from ever being checked.
bool HashSchedule::admit_extra(std::uint64_t bytes, bool is_urgent, Nanos now) {
  const Nanos time = time_since_first(now);
  const Nanos price = 200 * cost_of(bytes);
  const Nanos paid_until = std::max(extras_paid_until_, time - kSecond - 3 * price);
  if (paid_until + (is_urgent ? price : 3 * price) > time) return false;
  extras_paid_until_ = paid_until + price;
  return true;
}

bool HashSchedule::admit_upload(const Transfer& upload, Nanos now) {
  time_since_first(now);
  Content& content = contents_[upload.sample];
  if (content.download_site != 0) {
    content.uploads.seen = true;
    // The upload ends a round trip, and is hashed if its download was.
    Site& source = sites_[std::exchange(content.download_site, 0)];
    if (!source.comes_back) source = {.key = source.key, .comes_back = true};
    if (content.download_hashed) source.check_is_open = false;
    return content.download_hashed;
  }
  return admit_repeat(upload, sites_[upload.site], content.uploads, now);
}

bool HashSchedule::admit_repeat(const Transfer& transfer, Site& site, Repeats& repeats, Nanos now) {
  const bool looks_repeated = std::exchange(repeats.seen, true);
  if (looks_repeated) site.count_candidate();
  const bool completes_check = repeats.hashed > 0;
  const bool may_try = site.tries == 1 || (site.tries > 1 && looks_repeated);
  // One repeat is no pattern, and may be a warm-up. The third hash comes late, in case the data begins to
  // change.
  const bool is_free =
      site.hashes < 2 ? site.candidates >= 2 : site.hashes < 3 && site.candidates >= kLateCandidate;
  if (site.check_is_open && (completes_check || may_try) && affords_check(transfer.bytes, is_free, now)) {
    site.count_hashes(1);
    site.check_is_open = !completes_check;
  } else if (!looks_repeated || !admit_extra(transfer.bytes, repeats.hashed < 2, now)) {
    return false;
  }
  if (repeats.hashed < 2) ++repeats.hashed;
  return true;
}

bool HashSchedule::admit_download(const Transfer& download, Nanos now) {
  time_since_first(now);
  Content& content = contents_[download.sample];
  content.download_site = download.site;
  content.download_hashed = false;
  Site& site = sites_[download.site];
  if (!site.comes_back) return admit_repeat(download, site, content.downloads, now);
  site.count_candidate();
  // The upload will be hashed too.
  const std::uint64_t bytes = 2 * download.bytes;
  if (site.check_is_open && site.tries > 0 && affords_check(bytes, site.hashes == 0, now)) {
    site.count_hashes(2);
    return content.download_hashed = true;
  }
  return content.download_hashed = admit_extra(bytes, false, now);
}

void HashSchedule::note_hash(std::uint64_t bytes, Nanos cost) {
  bytes_hashed_ += bytes;
  spent_ += cost;
}

}  // namespace backstall::runtime
