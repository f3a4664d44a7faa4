#include "findings/upload_provenance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "findings/transfer_facts.hpp"

namespace backstall::findings {

using model::Index;
using model::kNone;

namespace {

// Data for another device has to pass through the host. A graphics API and a compute API list one card as two
// devices, but can share its memory.
bool could_stay_on_device(const model::Run& run, const model::Transfer& download,
                          const model::Transfer& upload) {
  return device_of(run, download) == device_of(run, upload) ||
         run.is_graphics(run.calls[download.call]) != run.is_graphics(run.calls[upload.call]);
}

// Holds one transfer for each content. It is a hash table with open addressing, as a node of a std::set for
// each content would take more memory than the transfer's own record.
class ContentTable {
 public:
  using Content = std::array<std::uint64_t, 4>;
  using ContentOf = Content (*)(const model::Run&, const model::Transfer&);

  ContentTable(const model::Run& run, ContentOf content_of)
      : run_(run), content_of_(content_of), slots_(run.transfers.size() * 3 / 2 + 1, kNone) {}

  // The place for the transfer with this one's content. It holds kNone until the caller fills it.
  Index& slot_for(Index transfer) {
    const Content content = content_of_(run_, run_.transfers[transfer]);
    std::uint64_t hash = 0;
    for (const std::uint64_t word : content) hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15ULL, 32);
    std::size_t slot = hash % slots_.size();
    while (slots_[slot] != kNone && content_of_(run_, run_.transfers[slots_[slot]]) != content)
      slot = (slot + 1) % slots_.size();
    return slots_[slot];
  }

  // Returns whether its content is new.
  bool insert(Index transfer) { return std::exchange(slot_for(transfer), transfer) == kNone; }

 private:
  const model::Run& run_;
  ContentOf content_of_;
  std::vector<Index> slots_;
};

ContentTable::Content hash_in_process(const model::Run& run, const model::Transfer& transfer) {
  return {run.process_of(run.calls[transfer.call]), transfer.hash[0], transfer.hash[1]};
}

ContentTable::Content sample_in_process(const model::Run& run, const model::Transfer& transfer) {
  return {run.process_of(run.calls[transfer.call]), transfer.sample};
}

ContentTable::Content hash_on_device(const model::Run& run, const model::Transfer& transfer) {
  return {run.process_of(run.calls[transfer.call]), device_of(run, transfer), transfer.hash[0],
          transfer.hash[1]};
}

ContentTable::Content sample_on_device(const model::Run& run, const model::Transfer& transfer) {
  return {run.process_of(run.calls[transfer.call]), device_of(run, transfer), transfer.sample};
}

// What full hashes have shown of the uploads that one call site makes with one size. A check is refuted when
// two transfers have equal samples, but not equal hashes.
struct UploadSite {
  std::uint32_t proven_contents = 0;  // Of repeats.
  bool repeat_refuted = false;
  bool round_trip_proven = false;
  bool round_trip_refuted = false;
  // Of its uploads that have a sample.
  std::uint32_t sampled = 0;
  std::uint32_t repeats = 0;
  std::uint32_t round_trips = 0;

  // Whether so many of the sampled uploads are of one kind that those without a sample must be too.
  [[nodiscard]] bool is_nearly_all(std::uint32_t count) const {
    return sampled >= 32 && count >= sampled - sampled / 20;
  }
};

// Takes two passes. The first gathers what the hashes prove and refute, so that a refutation late in the run
// also keeps the earlier uploads from being inferred.
class UploadTracer {
 public:
  explicit UploadTracer(const model::Run& run)
      : run_(run),
        downloads_by_hash_(run, hash_in_process),
        downloads_by_sample_(run, sample_in_process),
        uploads_by_hash_(run, hash_on_device),
        uploads_by_sample_(run, sample_on_device),
        flags_(run.transfers.size()) {}

  model::ReallocVector<Provenance> trace() && {
    for (Index index = 0; index < run_.transfers.size(); ++index) {
      const model::Transfer& transfer = run_.transfers[index];
      if (transfer.is_download() || transfer.direction == trace::Transfer::kMap) add_if_under_way(transfer);
      if (transfer.is_download()) add_download(index);
      if (transfer.is_upload()) add_upload(index);
    }
    for (Provenance& provenance : provenances_) {
      if (run_.transfers[provenance.upload].sample != 0) infer_from_sample(provenance);
    }
    for (Provenance& provenance : provenances_) {
      if (run_.transfers[provenance.upload].sample == 0) infer_from_site(provenance);
    }
    return std::move(provenances_);
  }

 private:
  enum Flag : std::uint8_t {
    kCameBack = 1,  // Of a download.
    kRoundTripProven = 2,
    // The first upload with a sample holds these for all uploads with that sample.
    kHashed = 4,
    kRepeatProven = 8,
    kRepeatRefuted = 16,
  };
  using SiteKey = std::tuple<Index, trace::FunctionId, Index, std::uint64_t>;

  [[nodiscard]] bool has(Index transfer, Flag flag) const { return (flags_[transfer] & flag) != 0; }
  [[nodiscard]] SiteKey key_of(Index upload) const {
    const model::Call& call = run_.calls[run_.transfers[upload].call];
    return {run_.process_of(call), call.function, call.stack, run_.transfers[upload].host.bytes()};
  }
  // Null if no upload of the site has been compared by its hash.
  UploadSite* find_site(Index upload) {
    const auto found = sites_.find(key_of(upload));
    return found != sites_.end() ? &found->second : nullptr;
  }
  [[nodiscard]] bool can_come_back(Index download, Index upload) const {
    return download != kNone && !has(download, kCameBack) &&
           could_stay_on_device(run_, run_.transfers[download], run_.transfers[upload]);
  }

  void add_download(Index index) {
    const model::Transfer& download = run_.transfers[index];
    if (download.hashed()) downloads_by_hash_.insert(index);
    if (download.sample != 0) downloads_by_sample_.insert(index);
    latest_download_ = index;
  }

  void add_if_under_way(const model::Transfer& read) {
    if (read.command != kNone && run_.commands[read.command].end > run_.calls[read.call].end())
      reads_under_way_.push_back(&read);
  }

  // The hashes were taken as the call returned. If a read or a map was still filling the source, they are of
  // the old bytes.
  bool source_was_being_filled(const model::Transfer& upload) {
    const Nanos end = run_.calls[upload.call].end();
    std::erase_if(reads_under_way_,
                  [&](const model::Transfer* read) { return run_.commands[read->command].end < end; });
    return std::ranges::any_of(reads_under_way_,
                               [&](const model::Transfer* read) { return read->host.overlaps(upload.host); });
  }

  void add_upload(Index index) {
    const model::Transfer& upload = run_.transfers[index];
    // The recorder samples a site's first uploads, so one without a sample tells nothing before those.
    if ((upload.sample == 0 && sites_.empty()) || source_was_being_filled(upload)) return;
    if (upload.sample_is_proof) sites_.try_emplace(key_of(index));
    Provenance provenance{index};
    if (upload.sample != 0) {
      provenance.download = match_download(index);
      compare_with_uploads(provenance);
    } else if (can_come_back(latest_download_, index) && run_.transfers[latest_download_].sample == 0 &&
               run_.transfers[latest_download_].host.bytes() == upload.host.bytes()) {
      provenance.download = latest_download_;
    }
    if (provenance.download != kNone) flags_[provenance.download] |= kCameBack;
    provenances_.push_back(provenance);
  }

  // The download that has the upload's hash, or else one that has its sample and may have its bytes.
  Index match_download(Index index) {
    const bool hashed = run_.transfers[index].hashed();
    if (const Index equal = hashed ? downloads_by_hash_.slot_for(index) : kNone;
        can_come_back(equal, index)) {
      flags_[index] |= kRoundTripProven;
      sites_[key_of(index)].round_trip_proven = true;
      return equal;
    }
    const Index alike = downloads_by_sample_.slot_for(index);
    if (!can_come_back(alike, index)) return kNone;
    if (!hashed || !run_.transfers[alike].hashed()) return alike;
    sites_[key_of(index)].round_trip_refuted = true;
    return kNone;
  }

  void compare_with_uploads(Provenance& provenance) {
    const Index index = provenance.upload;
    Index& first = uploads_by_sample_.slot_for(index);
    provenance.looks_repeated = first != kNone;
    if (first == kNone) first = index;
    if (!run_.transfers[index].hashed()) return;
    provenance.repeats = provenance.is_proven = !uploads_by_hash_.insert(index);
    if (provenance.repeats) {
      UploadSite& site = sites_[key_of(index)];
      site.proven_contents += has(first, kRepeatProven) ? 0 : 1;
      flags_[first] |= kRepeatProven;
    } else if (has(first, kHashed)) {
      sites_[key_of(index)].repeat_refuted = true;
      flags_[first] |= kRepeatRefuted;
      provenance.looks_repeated = false;
    }
    flags_[first] |= kHashed;
  }

  // One call site may upload both a constant table and data that changes in few places. So a proof counts for
  // its own content, and for the site's other contents only if several were proven and none refuted.
  bool is_inferred_repeat(Index upload, const UploadSite* site) {
    const Index first = uploads_by_sample_.slot_for(upload);
    if (has(first, kRepeatRefuted)) return false;
    return has(first, kRepeatProven) || run_.transfers[upload].sample_is_proof ||
           (site != nullptr && site->proven_contents >= 2 && !site->repeat_refuted);
  }

  void infer_from_sample(Provenance& provenance) {
    const Index index = provenance.upload;
    UploadSite* site = find_site(index);
    const bool site_makes_round_trips =
        run_.transfers[index].sample_is_proof ||
        (site != nullptr && site->round_trip_proven && !site->round_trip_refuted);
    if (provenance.download != kNone && (has(index, kRoundTripProven) || site_makes_round_trips)) {
      provenance = {
          .upload = index, .download = provenance.download, .is_proven = has(index, kRoundTripProven)};
    } else {
      provenance.download = kNone;
      if (provenance.looks_repeated && is_inferred_repeat(index, site)) provenance.repeats = true;
      if (provenance.repeats) provenance.looks_repeated = false;
    }
    if (site == nullptr) return;
    ++site->sampled;
    site->repeats += provenance.repeats ? 1 : 0;
    site->round_trips += provenance.download != kNone ? 1 : 0;
  }

  void infer_from_site(Provenance& provenance) {
    const UploadSite* site = find_site(provenance.upload);
    if (site == nullptr || !site->is_nearly_all(site->round_trips)) provenance.download = kNone;
    provenance.repeats = site != nullptr && site->is_nearly_all(site->repeats);
  }

  const model::Run& run_;
  ContentTable downloads_by_hash_;
  ContentTable downloads_by_sample_;
  ContentTable uploads_by_hash_;
  ContentTable uploads_by_sample_;
  std::vector<std::uint8_t> flags_;  // By transfer.
  std::map<SiteKey, UploadSite> sites_;
  std::vector<const model::Transfer*> reads_under_way_;
  Index latest_download_ = kNone;
  model::ReallocVector<Provenance> provenances_;
};

}  // namespace

model::ReallocVector<Provenance> trace_uploads(const model::Run& run) { return UploadTracer(run).trace(); }

std::string proofs_text(std::uint64_t proven, std::uint64_t count) {
  return proven < count ? fmt::format("; {} proven by hashes, the rest inferred", proven) : "";
}

}  // namespace backstall::findings
