// The model of a run that every analysis reads. All times are on one clock, and all references are indexes.

#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/host_region.hpp"
#include "calibration/device_calibration.hpp"
#include "model/attachments.hpp"
#include "model/realloc_vector.hpp"
#include "trace/format/function_table.hpp"
#include "trace/format/records.hpp"
#include "trace/manifest.hpp"

namespace backstall::model {

using Index = std::uint32_t;
inline constexpr Index kNone = UINT32_MAX;

struct Interval {
  Nanos begin = 0;
  Nanos end = 0;
  [[nodiscard]] Nanos length() const { return end - begin; }
};

// The CPU clock of a thread or a process at some time.
struct CpuSample {
  Nanos time = 0;
  Nanos cpu = 0;
};

struct Process {
  std::uint32_t pid = 0;
  std::uint32_t parent_pid = 0;
  std::uint32_t main_thread = 0;  // Its Thread::id.
  std::vector<std::string> arguments;
  bool through_layer = false;
  std::optional<Nanos> cpu;
  Nanos last_seen = 0;
  trace::StopCause stop_cause = trace::StopCause::kNone;
  bool has_gap = false;
  bool lacks_calls = false;  // Its recording ended early, has a gap or is damaged.
  // Calls from before the end of its recording are missing. A missing release is then no sign of a leak.
  bool lost_calls = false;
  Nanos wind_down = 0;            // When it had enqueued 98% of its commands.
  Index default_context = kNone;  // Into objects.
  std::vector<std::string> internal_errors;
  ReallocVector<CpuSample> samples;
};

struct Thread {
  Index process = 0;
  std::uint32_t id = 0;
  std::string name;
  trace::ThreadOrigin origin = trace::ThreadOrigin::kUnknown;
  trace::FunctionId started_in = trace::kNoFunction;
  std::optional<Nanos> cpu;
  Nanos callback_cpu = 0;
  std::uint32_t yields = 0;
  std::uint64_t quick_calls = 0;
  ReallocVector<CpuSample> samples;
};

// A card that two APIs use is two devices.
struct Device {
  Index process = 0;
  std::string name;
  std::string platform;
  std::string driver_version;
  std::string key;  // Of its calibration; empty if it can have none.
  trace::ApiId api = 0;
  trace::Device::Clock clock = trace::Device::kDeviceClock;
  std::uint16_t traits = 0;
  std::uint32_t compute_units = 0;

  [[nodiscard]] bool has(trace::Device::Traits trait) const { return (traits & trait) != 0; }
  [[nodiscard]] bool is_gpu() const { return has(trace::Device::kGpu); }
};

struct Queue {
  Index device = kNone;
  bool in_order = true;
  bool orders_others = false;  // See trace::Queue for these three.
  bool independent = false;
  bool implicit = false;
  Index context = kNone;  // Into objects.
  // Calls. Those of a graphics API mean nothing, as its queue is a part of its context.
  Index created = kNone;
  Index released = kNone;
};

// A run holds millions of calls, commands and allocations, so their sizes decide how much memory a report
// takes. Their flags share a word with a field that has bits to spare: no time in a run reaches 2^55.
// Microsoft's layout would start a new word wherever the type changes.
#if __has_cpp_attribute(gnu::gcc_struct)
#define BACKSTALL_SHARES_WORDS [[gnu::gcc_struct]]
#else
#define BACKSTALL_SHARES_WORDS
#endif

// Quick calls are only counted, and are not among these unless they took a millisecond.
struct BACKSTALL_SHARES_WORDS Call {
  static constexpr int kStatusBits = 14;

  Nanos start = 0;
  Nanos duration = 0;  // Up to the end of its process, if it never returned.
  Nanos cpu = -1;      // Measured or estimated, and otherwise -1, as is the next.
  Nanos cpu_clock = -1;
  Nanos waited : 56 = 0;  // The part of it that was a wait for earlier commands.
  trace::Operation operation : 4 = trace::Operation::kQuick;
  bool returned : 1 = true;
  bool slept : 1 = false;
  bool nested : 1 = false;       // Made by a callback inside another call.
  bool hidden_wait : 1 = false;  // It waited, though it does not look like a wait.
  std::uint32_t overhead = 0;
  Index thread = 0;
  Index stack = kNone;
  Index first_command = kNone;  // Run::commands_of gives all that it enqueued.
  Index awaited = kNone;        // The command whose end it could not return before.
  trace::FunctionId function = trace::kNoFunction;
  std::uint16_t status : kStatusBits = 0;  // Into statuses; 0 is plain success.
  bool waited_to_load : 1 = false;         // Its hidden wait came from loading code onto the device.
  // It is not in the part of the run that is analysed, and so takes no time and is in no total. It is only
  // there because it made or released an object, or enqueued a command that ran in that part.
  bool outside : 1 = false;

  [[nodiscard]] Nanos end() const { return start + duration; }
  // At least this much CPU time went into waiting.
  [[nodiscard]] Nanos cpu_while_waiting() const {
    return std::clamp<Nanos>(cpu - (duration - waited), 0, waited);
  }
};
static_assert(sizeof(Call) == 64);

using GlobalSize = std::array<std::uint32_t, 3>;

// See trace::KernelVariant.
struct KernelVariant {
  Index name = kNone;  // Into kernel_names.
  Index build = kNone;
  std::uint32_t flags = 0;
  GlobalSize local_size{};
  std::uint32_t max_group_size = 0;
  std::uint32_t group_multiple = 0;
  std::uint64_t local_bytes = 0;
  std::uint64_t private_bytes = 0;

  [[nodiscard]] bool has(trace::KernelVariant::Flags flag) const { return (flags & flag) != 0; }
};

// What equal launches share.
struct LaunchShape {
  GlobalSize global_size{};  // As in trace::Command. An unused axis is 0.
  Index variant = kNone;
  auto operator<=>(const LaunchShape&) const = default;
};

struct BACKSTALL_SHARES_WORDS Command {
  Nanos start = 0;  // On the device; estimated unless `timed`.
  Nanos end : 57 = 0;
  bool is_part : 1 = false;  // It was timed only together with the other commands of its call.
  bool blocking : 1 = false;
  bool timed : 1 = false;
  bool unordered : 1 = false;      // It waits only for the commands that it lists, even in an in-order queue.
  bool event_alive : 1 = false;    // The program took an event and never released it.
  bool event_hoarded : 1 = false;  // It released the event only in its wind-down.
  bool failed : 1 = false;         // On the device. Run::error_of tells how.
  Index call = 0;
  Index queue = kNone;
  Index kernel = kNone;  // Into kernel_names.
  Index shape = kNone;
  Index transfer = kNone;
  Index previous = kNone;  // What its queue ran before it.
  Index first_reference =
      0;  // Into references: the commands that it waits for, then the allocations that it uses.
  std::uint16_t wait_count = 0;
  std::uint16_t use_count = 0;

  [[nodiscard]] Nanos duration() const { return end - start; }
};
static_assert(sizeof(Command) == 48);

struct CommandError {
  Index command = 0;
  std::int32_t code = 0;
};

struct Transfer {
  Index call = 0;
  Index command = kNone;  // None for an object that was filled as it was made.
  Index allocation = kNone;
  trace::Transfer::Direction direction = trace::Transfer::kToDevice;
  bool pinned : 1 = false;
  bool sample_is_proof : 1 = false;  // By hashes that were taken elsewhere in the run than in its excerpt.
  std::uint16_t element_size = 1;
  std::uint32_t page_faults = 0;  // In its call.
  HostRegion host;
  std::uint64_t sample = 0;             // 0 if none was taken.
  std::array<std::uint64_t, 2> hash{};  // Zeros if none was taken.

  [[nodiscard]] bool is_upload() const { return direction == trace::Transfer::kToDevice; }
  [[nodiscard]] bool is_download() const { return direction == trace::Transfer::kToHost; }
  [[nodiscard]] bool hashed() const { return hash[0] != 0 || hash[1] != 0; }
};

using Extent = std::array<std::uint64_t, 3>;

// An axis that is not used may have the size 0.
double product_of(const auto& sizes) {
  double product = 1;
  for (const auto size : sizes) product *= std::max(static_cast<double>(size), 1.0);
  return product;
}

struct Allocation {
  Index created = 0;  // Calls.
  Index released = kNone;
  Index parent = kNone;     // Of a view, whose uses count as its parent's.
  Index first_use = kNone;  // Commands.
  Index last_use = kNone;
  Index extent = kNone;  // Into extents; none if it is one row of `bytes`, as for a buffer.
  Index label = kNone;   // Into labels.
  trace::Allocation::Type type = trace::Allocation::kBuffer;
  trace::MemoryKind kind = trace::MemoryKind::kDevice;
  bool uses_unknown : 1 = false;  // It can be used without a command that names it.
  bool filled_at_creation : 1 = false;
  bool only_mapped : 1 = true;  // No command but a map or an unmap named it.
  std::uint64_t variant = 0;    // Objects that differ in this cannot replace each other.
  std::uint64_t bytes = 0;
};
static_assert(sizeof(Allocation) == 48);

// An object that holds no memory of the program's.
struct Object {
  enum class Kind : std::uint8_t { kKernel, kUserEvent, kSemaphore, kContext, kProgram };
  Kind kind = Kind::kKernel;
  bool released = false;
  bool hoarded = false;  // It was released only in its process's wind-down.
  Index kernel = kNone;
  Index created = 0;
  Index released_by = kNone;  // None also if that was a quick call.
  Index context = kNone;
};

struct Build {
  Index call = 0;
  std::uint64_t fingerprint = 0;
  std::string options;
  std::string log;
  std::uint32_t source_bytes = 0;  // 0 if it is unknown.
  // See trace::Source for these. Older recordings lack them.
  Index program = kNone;  // Into objects.
  bool unoptimised = false;
  bool is_part = false;
  std::uint64_t text = 0;
  std::uint64_t skeleton = 0;
};

// A time in which the driver compiled.
struct Compilation {
  enum Trigger : std::uint8_t { kBuild, kBinaryQuery, kFirstLaunch };
  Interval time;
  Index call = 0;
  Index build = kNone;  // Of the program that it was for.
  Trigger trigger = kBuild;
  bool in_call = true;  // If not, a thread of the driver compiled before it started the call's command.
};

// A thread asked again and again whether a command had ended, and made no other call meanwhile.
struct PolledWait {
  Interval time;
  Index after = 0;  // The thread's call before it.
  Index awaited = kNone;
  Nanos mean_gap = 0;  // Between the polls that were timed.
};

struct Frame {
  Index module = 0;
  std::uint32_t offset = 0;
};

struct Module {
  std::string path;
  std::string build_id;
  std::string function;  // See trace::Module.

  [[nodiscard]] bool is_script() const { return !function.empty(); }
};

// What a driver said was free on a device.
struct FreeMemory {
  Nanos time = 0;
  Index device = kNone;
  std::uint64_t bytes = 0;
};

// A phase that the program has named.
struct Range {
  Interval time;
  Index name = 0;  // Into range_names.
  Index process = 0;
  std::uint32_t thread = 0;  // The system's id; 0 if it belongs to the whole process.
};

// Where an excerpt lies in the whole run.
struct Excerpt {
  Interval time;
  std::string range;  // If it is not empty, the excerpt is the ranges of this name, back to back.
  Nanos whole_wall = 0;
};

struct FunctionTotals {
  std::uint64_t count = 0;
  std::uint64_t failures = 0;
  std::uint64_t untimed = 0;        // Their wall time is estimated from the others'.
  std::uint64_t cpu_measured = 0;   // Calls.
  std::uint64_t cpu_estimated = 0;  // Calls whose CPU time and page faults are estimated from those.
  std::uint64_t page_faults = 0;
  Nanos wall = 0;
  Nanos cpu = 0;
};

struct FixOutcome {
  std::string name;
  std::uint64_t acted = 0;
  std::string skip_reason;
  std::uint64_t peak_device_bytes = 0;
  std::uint64_t peak_pinned_bytes = 0;
  std::uint32_t threads = 0;
};

struct Run {
  trace::Manifest manifest;
  trace::FunctionTable functions;
  std::vector<std::string> warnings;
  Nanos wall = 0;
  Nanos unrecorded = 0;  // The end of `wall` that came after the recording had stopped.
  std::optional<Excerpt>
      excerpt;  // If only a part of the run is analysed. All else then describes that part.
  std::vector<Interval> idle_times;  // In order. Neither the program nor a device worked in them.
  Nanos idle_time = 0;               // Their sum.

  std::vector<Process> processes;
  std::vector<Thread> threads;
  std::vector<Device> devices;
  std::vector<Queue> queues;
  ReallocVector<Call> calls;
  ReallocVector<Index> calls_by_start;
  ReallocVector<Index> swaps;                  // The calls that showed a frame, by start.
  ReallocVector<Command> commands;             // In the order of their calls, as are the transfers.
  ReallocVector<CommandError> command_errors;  // By command.
  ReallocVector<Index> references;             // The lists of the commands, back to back.
  std::vector<trace::Status> statuses{1};
  ReallocVector<Transfer> transfers;
  ReallocVector<Allocation> allocations;
  ReallocVector<Object> objects;
  std::vector<Build> builds;
  ReallocVector<Compilation> compilations;              // By their beginning.
  ReallocVector<PolledWait> polled_waits;               // By the call before them.
  std::vector<std::pair<Index, Index>> failed_kernels;  // Failed calls in order, with their kernel's name.
  std::vector<std::pair<Index, std::uint64_t>> failed_allocations;  // The same, with the bytes asked for.
  // In order: the allocations that are not in their process's default context, with their context.
  std::vector<std::pair<Index, Index>> allocation_contexts;
  std::vector<FreeMemory> free_memory;  // By time.
  ReallocVector<Range> ranges;          // By name, and then by time.
  std::vector<std::string> range_names;
  std::vector<std::string> kernel_names;
  // For the first of those names: the whole C++ signature. It is empty if the name was not mangled.
  std::vector<std::string> kernel_signatures;
  std::vector<KernelVariant> variants;
  ReallocVector<LaunchShape> shapes;
  ReallocVector<Extent> extents;
  std::vector<std::string> labels;
  std::vector<Module> modules;
  std::vector<std::vector<Frame>> stacks;
  std::vector<FunctionTotals> totals{1};  // By function id; as long as the table of functions.
  std::vector<FixOutcome> fixes;
  Attachments attachments;  // What only some runs have, such as the content of another tool's log.

  [[nodiscard]] Index index_of(const Call& call) const { return static_cast<Index>(&call - calls.data()); }
  [[nodiscard]] Index index_of(const Command& command) const {
    return static_cast<Index>(&command - commands.data());
  }
  [[nodiscard]] const trace::FunctionInfo& function_of(const Call& call) const {
    return functions[call.function];
  }
  [[nodiscard]] const trace::ApiInfo& api_of(const Call& call) const {
    return functions.api_of(call.function);
  }
  [[nodiscard]] const trace::ApiInfo& api_of(const Device& device) const { return functions.api(device.api); }
  [[nodiscard]] const trace::ApiInfo& api_of(const Queue& queue) const {
    return functions.api(queue.device != kNone ? devices[queue.device].api : 0);
  }
  // Whether a call, a device or a queue belongs to an API that draws.
  [[nodiscard]] bool is_graphics(const auto& thing) const {
    return api_of(thing).has(trace::ApiInfo::kGraphics);
  }
  // Whether the call takes objects over from a graphics API, or gives them back.
  [[nodiscard]] bool acquires_or_releases_shared(const Call& call) const {
    return function_of(call).has(trace::FunctionInfo::kAcquiresShared) ||
           function_of(call).has(trace::FunctionInfo::kReleasesShared);
  }
  // Whether the system that the run was recorded on could measure this.
  [[nodiscard]] bool can_measure(platform::SystemDescription::Measure measure) const {
    return manifest.system.can_measure(measure);
  }
  [[nodiscard]] const trace::Status& status_of(const Call& call) const { return statuses[call.status]; }
  [[nodiscard]] bool failed(const Call& call) const { return status_of(call).is_failure(); }

  // Most calls enqueue one command or none, but the launch of a graph enqueues many.
  [[nodiscard]] std::span<const Command> commands_of(const Call& call) const {
    if (call.first_command == kNone) return {};
    const Command* first = &commands[call.first_command];
    const Command* last = first + 1;
    while (last != commands.end() && last->call == first->call) ++last;
    return {first, last};
  }
  [[nodiscard]] bool has_several_commands(const Call& call) const {
    return call.first_command != kNone && call.first_command + 1 < commands.size() &&
           commands[call.first_command + 1].call == commands[call.first_command].call;
  }
  // Whether the command stands for a whole, such as a graph, whose parts are the commands before it.
  [[nodiscard]] bool has_parts(const Command& command) const {
    const Index index = index_of(command);
    return !command.is_part && index > 0 && commands[index - 1].is_part &&
           commands[index - 1].call == command.call;
  }
  // Whether the command runs a kernel or draws. The launch of a graph may also enqueue transfers.
  [[nodiscard]] bool is_launch(const Command& command) const {
    return calls[command.call].operation == trace::Operation::kLaunch && command.transfer == kNone &&
           (!command.is_part || command.kernel != kNone);
  }
  // A graph counts by its kernels, and not once more as a whole.
  [[nodiscard]] bool counts_as_launch(const Command& command) const {
    return is_launch(command) && !has_parts(command);
  }
  // The last of its commands that the call waited for by the program's request; kNone if there is none.
  [[nodiscard]] Index blocking_command_of(const Call& call) const {
    Index last = kNone;
    for (const Command& command : commands_of(call)) {
      if (command.blocking) last = index_of(command);
    }
    return last;
  }

  // Entries of these two may be kNone.
  [[nodiscard]] std::span<const Index> waits_of(const Command& command) const {
    return std::span(references).subspan(command.first_reference, command.wait_count);
  }
  [[nodiscard]] std::span<const Index> uses_of(const Command& command) const {
    return std::span(references).subspan(command.first_reference + command.wait_count, command.use_count);
  }
  // The totals of all functions that have the trait.
  [[nodiscard]] FunctionTotals totals_of(trace::FunctionInfo::Trait trait) const;
  [[nodiscard]] Index process_of(const Call& call) const { return threads[call.thread].process; }
  [[nodiscard]] Index device_of(const Command& command) const {
    return command.queue != kNone ? queues[command.queue].device : kNone;
  }
  [[nodiscard]] Extent extent_of(const Allocation& allocation) const {
    return allocation.extent != kNone ? extents[allocation.extent] : Extent{allocation.bytes, 1, 1};
  }
  [[nodiscard]] std::string_view label_of(const Allocation& allocation) const {
    return allocation.label != kNone ? labels[allocation.label] : std::string_view();
  }
  [[nodiscard]] GlobalSize global_size_of(const Command& command) const {
    return command.shape != kNone ? shapes[command.shape].global_size : GlobalSize{};
  }
  // Null if the recording does not tell.
  [[nodiscard]] const KernelVariant* variant_of(const Command& command) const {
    const Index variant = command.shape != kNone ? shapes[command.shape].variant : kNone;
    return variant != kNone ? &variants[variant] : nullptr;
  }
  [[nodiscard]] const Build* build_of(const Command& command) const {
    const KernelVariant* variant = variant_of(command);
    return variant != nullptr && variant->build != kNone ? &builds[variant->build] : nullptr;
  }
  // The context of what the call made, unless the recording names another. The call may be kNone.
  [[nodiscard]] Index default_context_of(Index call) const;
  [[nodiscard]] Index context_of_allocation(Index allocation) const;
  // The launch's global size in work-items. It is zero if that is unknown, as for a draw.
  [[nodiscard]] Extent work_items_of(const Command& command) const;
  // The bytes of the allocations that no command used before this one. Many drivers allocate them only then.
  [[nodiscard]] std::uint64_t first_used_bytes(const Command& command) const;
  // The status of a command that failed.
  [[nodiscard]] trace::Status error_of(Index command) const;
  // When the last of the commands that it depends on ended; 0 if there is none.
  [[nodiscard]] Nanos ready_time(const Command& command) const {
    Nanos ready = command.previous != kNone ? commands[command.previous].end : 0;
    for (const Index other : waits_of(command)) {
      if (other != kNone) ready = std::max(ready, commands[other].end);
    }
    return ready;
  }
  // A software renderer may do its work inside any call.
  [[nodiscard]] bool renders_in_software(Index process) const;
  [[nodiscard]] std::optional<DeviceCalibration> calibration_of(Index device) const;
  [[nodiscard]] std::uint64_t call_count() const;
  // The program was killed, or a part of its run is not in the recording.
  [[nodiscard]] bool was_cut_off() const;
  [[nodiscard]] Nanos recorded_wall() const { return wall - unrecorded; }
  [[nodiscard]] Nanos idle_time_in(Interval window) const;
  // Waste is measured against this, so that it does not vanish from a report while the program idles.
  [[nodiscard]] Nanos active_time() const { return recorded_wall() - idle_time; }
  // The program looked for drivers, and never got any.
  [[nodiscard]] bool found_no_driver() const;
};

}  // namespace backstall::model
