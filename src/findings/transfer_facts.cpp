#include "findings/transfer_facts.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

namespace backstall::findings {

using model::Index;
using model::kNone;

namespace {

// Whether the transfer's call enqueued other commands too. The call's time is then not the transfer's.
bool shares_its_call(const model::Run& run, const model::Transfer& transfer) {
  if (transfer.command == kNone) return false;
  const Index second = run.calls[transfer.call].first_command + 1;
  return second < run.commands.size() && run.commands[second].call == transfer.call;
}

}  // namespace

Index device_of(const model::Run& run, const model::Transfer& transfer) {
  Index command = transfer.command;
  if (command == kNone && transfer.allocation != kNone)
    command = run.allocations[transfer.allocation].first_use;
  return command != kNone ? run.device_of(run.commands[command]) : kNone;
}

Nanos copy_time(const model::Run& run, const model::Transfer& transfer) {
  if (shares_its_call(run, transfer)) return run.commands[transfer.command].duration();
  const model::Call& call = run.calls[transfer.call];
  // The time in a call with several commands belongs to none of them.
  if (transfer.command != kNone && run.has_several_commands(call))
    return run.commands[transfer.command].duration();
  const Nanos in_call = call.duration - call.waited;
  if (transfer.command == kNone || run.commands[transfer.command].blocking) return in_call;
  return std::max(in_call, run.commands[transfer.command].duration());
}

void scale_transfer(const model::Run& run, const model::Transfer& transfer, double factor,
                    model::WhatIf& changes) {
  if (transfer.command != kNone) changes.scale_command(transfer.command, factor);
  if (!shares_its_call(run, transfer)) changes.scale_call(transfer.call, factor);
}

void remove_transfer(const model::Run& run, const model::Transfer& transfer, model::WhatIf& changes) {
  if (shares_its_call(run, transfer)) {
    changes.scale_command(transfer.command, 0);
  } else {
    changes.remove_call(transfer.call);
  }
}

bool is_large(const model::Transfer& transfer) {
  return (transfer.is_upload() || transfer.is_download()) && transfer.command != kNone &&
         transfer.host.bytes() >= (1 << 20);
}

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

ContentTable::Content hash_on_device(const model::Run& run, const model::Transfer& transfer) {
  return {run.process_of(run.calls[transfer.call]), device_of(run, transfer), transfer.hash[0],
          transfer.hash[1]};
}

ContentTable::Content sample_on_device(const model::Run& run, const model::Transfer& transfer) {
  return {run.process_of(run.calls[transfer.call]), device_of(run, transfer), transfer.sample};
}

}  // namespace

model::ReallocVector<Provenance> trace_uploads(const model::Run& run) {
  ContentTable downloaded(run, hash_in_process);
  ContentTable uploaded(run, hash_on_device);
  ContentTable sampled(run, sample_on_device);
  std::vector<bool> came_back(run.transfers.size());  // Of downloads.
  std::vector<const model::Transfer*> reads_under_way;
  model::ReallocVector<Provenance> provenances;
  for (Index index = 0; index < run.transfers.size(); ++index) {
    const model::Transfer& transfer = run.transfers[index];
    const model::Call& call = run.calls[transfer.call];
    if (transfer.is_download()) {
      if (transfer.hashed()) downloaded.slot_for(index) = index;
      if (transfer.command != kNone && run.commands[transfer.command].end > call.end())
        reads_under_way.push_back(&transfer);
    }
    if (!transfer.is_upload() || transfer.sample == 0) continue;

    // The hash was taken as the call returned. If a read was still filling the source, it is of the old
    // bytes.
    std::erase_if(reads_under_way,
                  [&](const model::Transfer* read) { return run.commands[read->command].end < call.end(); });
    if (std::ranges::any_of(reads_under_way,
                            [&](const model::Transfer* read) { return read->host.overlaps(transfer.host); }))
      continue;

    Provenance provenance{index};
    const bool sample_is_old = !sampled.insert(index);
    if (!transfer.hashed()) {
      provenance.looks_repeated = sample_is_old;
    } else if (const Index download = downloaded.slot_for(index);
               download != kNone && !came_back[download] &&
               could_stay_on_device(run, run.transfers[download], transfer)) {
      provenance.download = download;
      came_back[download] = true;
      uploaded.insert(index);
    } else {
      provenance.repeats = !uploaded.insert(index);
    }
    provenances.push_back(provenance);
  }
  return provenances;
}

}  // namespace backstall::findings
