// Finds out what lies at each end of a copy, and so whether its call blocks.

#pragma once

#include "backends/cuda/api/copy.hpp"
#include "backends/cuda/recording/address_map.hpp"
#include "backends/cuda/recording/recorder.hpp"
#include "base/host_region.hpp"

namespace backstall::cuda::recording {

struct CopyEnd {
  bool is_pageable = false;
  MemoryBlock block;  // Its id is 0 if the allocation was not seen.
  std::uint64_t offset = 0;

  [[nodiscard]] bool is_host() const { return is_pageable || block.kind == trace::MemoryKind::kPinnedHost; }
};

struct ResolvedCopy {
  api::Copy copy;
  CopyEnd source;
  CopyEnd destination;

  // Whether the call returns only after the stream's earlier work and the copy.
  [[nodiscard]] bool blocks() const;
  [[nodiscard]] bool involves_host() const { return source.is_host() || destination.is_host(); }
};

// It may come before the call, whatever its arguments.
ResolvedCopy resolve_copy(const Recorder& recorder, const api::Copy& copy);

HostRegion region_of(const api::Copy& copy, const api::CopyOperand& operand);

}  // namespace backstall::cuda::recording
