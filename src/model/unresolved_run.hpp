#pragma once

#include <functional>

#include "model/counted_channels.hpp"
#include "model/run.hpp"
#include "trace/reader.hpp"

namespace backstall::model {

// A recording's id, made unique across processes. 0 is none.
using Key = std::uint32_t;

struct DeviceStamps {
  Index command = 0;
  std::int16_t status = 0;
  Nanos queued = 0;
  Nanos start = 0;
  Nanos end = 0;
};

// What a clFinish or clWaitForEvents named.
struct NamedWait {
  Index call = 0;
  Index queue = 0;
  Index first_link = 0;
  Index event_count = 0;
};

// A run as it is read. Threads' records come in any order, so references are still keys, in the fields that
// will hold indexes. A command's own key is in its field `previous`, which is not yet in use.
struct UnresolvedRun {
  enum class Kind : std::uint8_t {
    kUnknown,
    kCommand,
    kDevice,
    kQueue,
    kAllocation,
    kObject,
    kModule,
    kStack
  };
  struct Definition {
    Key key;
    Kind kind;
    Index index;
  };
  struct Release {
    Key key;
    Index call;
  };

  Run run;
  trace::Losses losses;
  ReallocVector<Definition> definitions;  // Of all but commands.
  ReallocVector<Release> releases;
  ReallocVector<DeviceStamps> stamps;
  ReallocVector<NamedWait> waits;
  ReallocVector<trace::Digest> digests;
  CountedChannels channels;
  ReallocVector<Key> labelled;  // What each of the run's labels names.
};

// For times from the file, so that sums of them cannot overflow. -1 stands for unknown.
inline Nanos bounded(Nanos time) { return std::clamp<Nanos>(time, -1, Nanos{1} << 54); }

// The steps from a recording to a run, in order.
UnresolvedRun read_records(const trace::Recording& recording, const std::function<void(double)>& progress);
void resolve_references(UnresolvedRun& draft);
void place_on_host_clock(Run& run, ReallocVector<DeviceStamps> stamps);
void find_awaited_commands(Run& run, std::span<const NamedWait> waits);
void estimate_untimed_commands(Run& run);
void measure_waits(Run& run);

}  // namespace backstall::model
