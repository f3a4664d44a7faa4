// The state between the steps of loading. Only those steps include this file.

#pragma once

#include <functional>

#include "model/counted_channels.hpp"
#include "model/plausibility.hpp"
#include "model/polling_loops.hpp"
#include "model/run.hpp"
#include "model/sampled_calls.hpp"
#include "model/selection.hpp"
#include "trace/recording.hpp"

namespace backstall::model {

// A recording's id, made unique across processes. 0 is none.
using Key = std::uint32_t;

struct DeviceStamps {
  Index command = 0;
  std::int32_t status = 0;
  Nanos queued = 0;
  Nanos start = 0;
  Nanos end = 0;
};

// What a wait asked for: all work of a queue or of a device, or some commands.
struct NamedWait {
  Index call = 0;
  Index queue = 0;
  Index device = 0;
  Index first_reference = 0;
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
    kStack,
    kBuild,
    kVariant,
  };
  struct Definition {
    Key key;
    Kind kind;
    Index index;
  };
  struct Release {
    Key key;
    Index call;
    Nanos time;
  };
  struct Ownership {
    Key key;
    Key context;
    Index process;
  };

  Run run;
  trace::Losses losses;
  Key renumbered_keys = 0;  // How many keys were handed out, if the ids were too far apart to serve.
  ReallocVector<Definition> definitions;  // Of all but commands.
  ReallocVector<Release> releases;
  ReallocVector<Ownership> owners;
  std::vector<Key> build_keys;  // For each of the run's builds.
  PollingLoops polling_loops;
  ReallocVector<DeviceStamps> stamps;
  ReallocVector<NamedWait> waits;
  ReallocVector<trace::Digest> digests;
  CountedChannels channels;
  SampledCalls sampled_calls;
  ReallocVector<Key> labelled;  // For each of the run's labels, the allocation that it names.
};

// The steps from a recording to a run, in order.
// Without a selection, no call is outside.
UnresolvedRun read_records(const trace::Recording& recording, const Selection* selection,
                           const std::function<void(double)>& progress);
void warn_of_missing_parts(Run& run, trace::Losses losses);
void resolve_references(UnresolvedRun& unresolved);
void demangle_kernel_names(Run& run);
void tell_shaders_apart(Run& run);
void add_waits_between_queues(Run& run);
void place_on_host_clock(Run& run, ReallocVector<DeviceStamps> stamps);
void find_awaited_commands(Run& run, std::span<const NamedWait> waits);
void estimate_untimed_commands(Run& run);
void measure_waits(Run& run);
void settle_asynchronous_copies(Run& run);
void find_compilations(Run& run);
void cut_to(Run& run, const Selection& selection, const std::string& range);
void find_idle_times(Run& run);

}  // namespace backstall::model
