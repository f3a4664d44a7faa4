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

// All hashes together may take 100 ms and 2% of the run, which limits a program with many call sites.
bool HashSchedule::admit_check(Site& site, bool completes_it, Nanos now) const {
  if (!site.check_is_open || spent_ > 100 * kMillisecond + now / 50) return false;
  if (completes_it) {
    site.check_is_open = false;
    return true;
  }
  if (site.tries == 0) return false;
  --site.tries;
  return true;
}

// The time for a hash is saved up first. One that is not urgent leaves enough for two that are, so that a
// frequent content cannot keep a rarer one from ever being checked.
bool HashSchedule::admit_extra(std::uint64_t bytes, bool is_urgent, Nanos now) {
  constexpr Nanos kParts = 200;
  constexpr double kGuessedNanosPerByte = 0.2;
  const double nanos_per_byte = bytes_hashed_ > 0
                                    ? static_cast<double>(spent_) / static_cast<double>(bytes_hashed_)
                                    : kGuessedNanosPerByte;
  const Nanos price = scaled(static_cast<Nanos>(bytes), nanos_per_byte * kParts);
  const Nanos paid_until = std::max(extras_paid_until_, now - kSecond - 3 * price);
  if (paid_until + (is_urgent ? price : 3 * price) > now) return false;
  extras_paid_until_ = paid_until + price;
  return true;
}

// Whether an upload of this content needs a hash, to be compared with that of its download.
bool HashSchedule::ends_round_trip(Content& content) {
  if (content.download_site == 0) return false;
  Site& source = sites_[std::exchange(content.download_site, 0)];
  source.comes_back = true;
  if (content.download_hashed) source.check_is_open = false;
  return content.download_hashed;
}

bool HashSchedule::admit_upload(const Transfer& upload, Nanos now) {
  Content& content = contents_[upload.sample];
  bool admitted = ends_round_trip(content);
  Site& site = sites_[upload.site];
  const bool looks_repeated = std::exchange(content.uploaded, true);
  if (looks_repeated) site.count_candidate();
  admitted = admit_check(site, content.hashed_uploads > 0, now) || admitted ||
             (looks_repeated && admit_extra(upload.bytes, content.hashed_uploads < 2, now));
  if (admitted && content.hashed_uploads < 2) ++content.hashed_uploads;
  return admitted;
}

bool HashSchedule::admit_download(const Transfer& download, Nanos now) {
  Site& site = sites_[download.site];
  if (site.comes_back) site.count_candidate();
  Content& content = contents_[download.sample];
  content.download_site = download.site;
  // The upload will be hashed too.
  content.download_hashed =
      site.comes_back && (admit_check(site, false, now) || admit_extra(2 * download.bytes, false, now));
  return content.download_hashed;
}

void HashSchedule::note_hash(std::uint64_t bytes, Nanos cost) {
  bytes_hashed_ += bytes;
  spent_ += cost;
}

}  // namespace backstall::runtime
