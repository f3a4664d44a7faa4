#pragma once

#include "model/run.hpp"

namespace backstall::findings {

// For an object that was filled as it was made, the device that first used it.
model::Index device_of(const model::Run& run, const model::Transfer& transfer);

// The copy itself, without the wait for earlier work.
Nanos copy_time(const model::Run& run, const model::Transfer& transfer);

// Large enough that bandwidth, and not latency, decides its time.
bool is_large(const model::Transfer& transfer);
inline bool is_large_and_pageable(const model::Transfer& transfer) {
  return is_large(transfer) && !transfer.pinned;
}

// What the hashes prove about an upload.
struct Provenance {
  model::Index upload = 0;
  model::Index download =
      model::kNone;             // It brought these very bytes from the device, and no upload has since.
  bool repeats = false;         // These very bytes were uploaded to this device before.
  bool looks_repeated = false;  // By its sample only.
};
model::ReallocVector<Provenance> trace_uploads(const model::Run& run);

}  // namespace backstall::findings
