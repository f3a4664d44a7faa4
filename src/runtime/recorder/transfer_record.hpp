// Starts the record of a transfer from its host side.

#pragma once

#include "base/host_region.hpp"
#include "trace/format/records.hpp"

namespace backstall::runtime {

inline trace::Transfer transfer_record(trace::Id owner, trace::Transfer::Direction direction,
                                       const HostRegion& host) {
  return {.owner = owner,
          .direction = direction,
          .element_size = 1,
          .host_address = host.address,
          .row_bytes = host.row_bytes,
          .rows = host.rows,
          .slices = host.slices,
          .host_row_pitch = host.row_pitch,
          .host_slice_pitch = host.slice_pitch};
}

}  // namespace backstall::runtime
