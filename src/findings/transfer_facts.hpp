// What several rules need to know about transfers: their device, their time, and where their bytes came from.

#pragma once

#include "model/replay.hpp"
#include "model/run.hpp"

namespace backstall::findings {

// For an object that was filled as it was made, the device that first used it.
model::Index device_of(const model::Run& run, const model::Transfer& transfer);

// The time of the copy itself, without the wait for earlier work.
Nanos copy_time(const model::Run& run, const model::Transfer& transfer);

// Large enough that bandwidth, and not latency, decides its time.
bool is_large(const model::Transfer& transfer);
inline bool is_large_and_pageable(const model::Transfer& transfer) {
  return is_large(transfer) && !transfer.pinned;
}

// Change a transfer in a replay. Its call changes with it, unless that call has other commands too.
void scale_transfer(const model::Run& run, const model::Transfer& transfer, double factor,
                    model::WhatIf& changes);
void remove_transfer(const model::Run& run, const model::Transfer& transfer, model::WhatIf& changes);

// What the hashes prove about an upload.
struct Provenance {
  model::Index upload = 0;
  // The download that brought these very bytes from the device, if no other upload has sent them back since.
  model::Index download = model::kNone;
  bool repeats = false;         // These very bytes were uploaded to this device before.
  bool looks_repeated = false;  // It has no full hash, but its sample equals that of an earlier upload.
};
model::ReallocVector<Provenance> trace_uploads(const model::Run& run);

}  // namespace backstall::findings
