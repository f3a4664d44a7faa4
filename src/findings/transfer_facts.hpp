// What several rules need to know about transfers: their device and their time.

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

}  // namespace backstall::findings
