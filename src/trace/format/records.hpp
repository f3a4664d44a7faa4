// The layout of a recording's records. docs/format.md describes it; keep the two in step.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/time.hpp"
#include "trace/format/functions.hpp"

namespace backstall::trace {

inline constexpr std::uint32_t kFormatVersion = 2;
inline constexpr std::size_t kRecordAlignment = 8;
inline constexpr std::size_t kMaxRecordBytes = 65528;

// Numbers an object or a command within its process. 0 is none, or one that is not known.
using Id = std::uint32_t;

enum class Kind : std::uint8_t {
  kEnd,
  kQuickCall,
  kCall,
  kCommand,
  kTiming,
  kTransfer,
  kDigest,
  kWaitedFor,
  kDevice,
  kQueue,
  kAllocation,
  kKernel,
  kBuild,
  kSync,
  kReleased,
  kThreadSample,
  kModule,
  kStack,
  kProcess,
  kFixState,
  kUntimedCalls,
  kChannel,  // In channel_records.hpp.
  kLabel,
  kFreeMemory,
  kProblem,
  kCorrelation,
  kCorrelatedWork,
  kRepeatedCall,
  kKernelVariant,
  kSource,
  kObject,
  kOwner,
  kFailedKernel,
  kRange,
  kReleasedEvent,
  kMainThread,
  kFailedAllocation,
};

// Whether records of a later time may need one of this kind.
constexpr bool is_lasting(Kind kind) {
  return (kind >= Kind::kDevice && kind <= Kind::kFixState) || kind == Kind::kLabel ||
         kind == Kind::kProblem || (kind >= Kind::kKernelVariant && kind <= Kind::kOwner) ||
         kind == Kind::kRange || kind == Kind::kMainThread;
}

// Why a process's recording ended before the process did. A reader takes an unknown value for kOther.
enum class StopCause : std::uint32_t {
  kNone,
  kTimeIsUp,
  kSizeLimit,
  kInternalError,
  kOutOfMemory,
  kDiskFull,
  kQuotaExceeded,
  kFileTooLarge,
  kFileRemoved,
  kNoPermission,
  kReadOnlyDisk,
  kInputOutputError,
  kOther,
};

struct Header {
  Kind kind;
  std::uint8_t depth;  // How many calls enclose the one that it belongs to; more than 0 inside a callback.
  std::uint16_t size;  // Of the whole record, with its tail and padding.
};

// Starts a run of one thread's records.
struct BlockHeader {
  static constexpr std::uint32_t kMagic = 0x4b4c4253;
  std::uint32_t magic;
  std::uint32_t size;  // With this header.
  std::uint32_t thread;
  StopCause stop_cause;  // Only in a process's first block.
  Nanos time;
};

// A duration in 32 bits: nanoseconds, or milliseconds if the top bit is set.
struct ShortDuration {
  static constexpr std::uint32_t kUnfinished = UINT32_MAX;
  static constexpr std::uint32_t kInMilliseconds = 1U << 31;

  static constexpr std::uint32_t encode(Nanos duration) {
    return static_cast<std::uint32_t>(duration < kInMilliseconds ? std::max<Nanos>(duration, 0)
                                                                 : kInMilliseconds | duration / kMillisecond);
  }
  static constexpr Nanos decode(std::uint32_t duration) {
    return duration < kInMilliseconds ? duration : (duration - kInMilliseconds) * kMillisecond;
  }
};

// A call that neither blocks nor allocates. Reports only count these.
struct QuickCall {
  static constexpr Kind kKind = Kind::kQuickCall;
  Header header;
  FunctionId function;
  std::uint16_t failed;    // Any value but 0 means that it failed.
  std::uint32_t gap;       // From the start of the block's previous quick call, or from the block's time.
  std::uint32_t duration;  // A ShortDuration.
};

// Quick calls of one function, made between here and the end of the block. The recorder raises the counters
// in place, and reads no clock.
struct UntimedCalls {
  static constexpr Kind kKind = Kind::kUntimedCalls;
  Header header;
  FunctionId function;
  std::uint16_t failures;
  std::uint32_t entered;
  std::uint32_t returned;
};

struct Call {
  static constexpr Kind kKind = Kind::kCall;
  static constexpr Nanos kUnknown = -1;
  // For `cpu`: the recorder's budget left it out, and it is to be estimated from similar calls.
  static constexpr Nanos kNotSampled = -2;
  Header header;
  FunctionId function;
  std::uint16_t sleeps;  // How often the thread gave up its core, saturated.
  Nanos start;
  Nanos duration;   // Unknown until it returns.
  Nanos cpu;        // The thread's CPU time in the call.
  Nanos cpu_clock;  // The thread's CPU clock when it returned.
  std::uint32_t page_faults;
  std::int32_t status;  // The API's own code. The table of functions gives its name and its class.
  Id stack;
  std::uint32_t overhead;  // Backstall's own time around the call.
};

// A successful call that equals its thread's latest Call, and has an equal Command and Transfer, but for
// these fields. It also counts the calls that follow it untimed, each taken to have the same stack, and with
// a host address that is `step` bytes further on. The recorder raises those counters in place.
struct RepeatedCall {
  static constexpr Kind kKind = Kind::kRepeatedCall;
  static constexpr std::uint8_t kMaxFollowers = 63;
  Header header;
  Id stack;
  std::uint32_t duration;  // A ShortDuration.
  std::int16_t step;
  std::uint8_t followers_entered;
  std::uint8_t followers_returned;
  Nanos start;
  std::uint64_t host_address;
};

// Says that the Command and Transfer records which follow on this thread belong to the call that has the same
// correlation id, and not to the thread's latest call. That call may be on any thread of the process. This
// holds until the thread's next call or CorrelatedWork of the same depth.
struct CorrelatedWork {
  static constexpr Kind kKind = Kind::kCorrelatedWork;
  Header header;
  std::uint32_t reserved;
  std::uint64_t correlation;
};

// From here to WaitedFor, a record belongs to its thread's latest call of the same depth.

// Gives the call an id by which its commands can arrive later, as from a driver's activity buffers.
struct Correlation {
  static constexpr Kind kKind = Kind::kCorrelation;
  Header header;
  std::uint32_t reserved;
  std::uint64_t correlation;
};

// One piece of work in a queue. A call may have any number of them.
// Tail: the ids of the commands that it waits for, then of the memory objects that it uses.
struct Command {
  static constexpr Kind kKind = Kind::kCommand;
  // An unordered command waits only for the commands that it lists, even in an in-order queue.
  // With kNamesVariant, `kernel` is the id of a KernelVariant.
  // A part, such as a graph's node, has no time of its own. Its call's last command has the time of them all.
  enum Flags : std::uint32_t {
    kBlocking = 1,
    kHasEvent = 2,
    kTimed = 4,
    kUnordered = 8,
    kNamesVariant = 16,
    kPart = 32,
  };
  Header header;
  Id id;  // Its event has the same id.
  Id queue;
  Id kernel;
  std::uint32_t flags;
  std::uint16_t wait_count;
  std::uint16_t use_count;
  // Saturated. A graphics API counts the work-groups of a dispatch here, and the vertices and instances of a
  // draw.
  std::array<std::uint32_t, 3> global_size;
};

struct Transfer {
  static constexpr Kind kKind = Kind::kTransfer;
  enum Direction : std::uint8_t { kToDevice, kToHost, kMap, kUnmap, kBetweenPointers };
  Header header;
  Id owner;  // The command, or the allocation that was filled as it was made.
  Id memory;
  Direction direction;
  std::uint8_t pinned;  // The host memory came from the driver.
  std::uint16_t element_size;
  std::uint64_t host_address;
  std::uint64_t row_bytes;
  std::uint64_t rows;
  std::uint64_t slices;
  std::uint64_t host_row_pitch;
  std::uint64_t host_slice_pitch;
  std::array<std::uint64_t, 3> device_origin;
  std::uint64_t device_row_pitch;
  std::uint64_t device_slice_pitch;
};

// Where an allocation's bytes live.
enum class MemoryKind : std::uint8_t {
  kDevice,
  kHostVisible,  // The driver's choice of memory that the host can map cheaply.
  kHostBacked,   // The program's own memory, of which the device may hold a copy.
  kPinnedHost,   // Host memory that the device can reach. It takes no device memory.
  kManaged,      // One address for the host and the device; the driver moves the pages.
  kImported,     // Another API owns the memory, and counts it.
};

// A memory object. A view of another object has a parent, and no bytes of its own.
struct Allocation {
  static constexpr Kind kKind = Kind::kAllocation;
  enum Type : std::uint8_t { kBuffer, kImage, kPipe, kPointer, kTexture, kRenderbuffer };
  enum Flags : std::uint16_t { kUsesUnknown = 1 };  // It can be used without a command that names it.
  Header header;
  Id id;
  Id parent;
  Type type;
  MemoryKind kind;
  std::uint16_t flags;
  // Only ever compared: objects that differ in this, as in their access flags, cannot replace each other.
  std::uint64_t variant;
  std::uint64_t bytes;
  std::array<std::uint64_t, 3> extent;
};

// Tail: the kernel's name.
struct Kernel {
  static constexpr Kind kKind = Kind::kKernel;
  Header header;
  Id id;
};

// Tail: the options, then the build log of a failure.
struct Build {
  static constexpr Kind kKind = Kind::kBuild;
  Header header;
  std::uint32_t source_bytes;
  std::uint64_t fingerprint;  // Of source, options and devices; 0 if there is no source.
};

// Follows a Build record, and tells more of what was built.
struct Source {
  static constexpr Kind kKind = Kind::kSource;
  enum Flags : std::uint32_t {
    kUnoptimised = 1,
    kPart = 2,  // It is a shader, and its cost belongs to the program that the thread links next.
  };
  Header header;
  Id id;  // Of the build.
  Id program;
  std::uint32_t flags;
  // Both are 0 if there is no source.
  std::uint64_t text;      // A hash of the source alone.
  std::uint64_t skeleton;  // A hash of the source and the options, with their numbers left out.
};

// A kernel as it was built and launched: one for each build, device and work-group size. What is unknown is
// 0.
struct KernelVariant {
  static constexpr Kind kKind = Kind::kKernelVariant;
  enum Flags : std::uint32_t {
    kDraws = 1,
    kDriverChoosesGroups = 2,
    kUnevenGroups = 4,  // The work-group size need not divide the global size.
    kHasMemorySizes = 8,
  };
  Header header;
  Id id;
  Id kernel;  // Any one that has its name.
  Id build;
  std::uint32_t flags;
  std::array<std::uint32_t, 3> local_size;
  std::uint32_t max_group_size;
  std::uint32_t group_multiple;  // How many work-items the device runs in step.
  std::uint64_t local_bytes;
  std::uint64_t private_bytes;
};

// Tail: the name of the kernel that a failed call was to launch or to make.
struct FailedKernel {
  static constexpr Kind kKind = Kind::kFailedKernel;
  Header header;
};

// What a failed call asked for.
struct FailedAllocation {
  static constexpr Kind kKind = Kind::kFailedAllocation;
  Header header;
  std::uint32_t reserved;
  std::uint64_t bytes;
};

// An object that has no record of its own kind.
struct Object {
  static constexpr Kind kKind = Kind::kObject;
  enum Type : std::uint32_t { kContext, kProgram };
  Header header;
  Id id;
  Type type;
};

// The context of an object or a queue. With an id of 0, it gives the context of all objects of the same API
// and process that have no such record.
struct Owner {
  static constexpr Kind kKind = Kind::kOwner;
  Header header;
  Id id;
  Id context;
};

// An event that no command made, or a semaphore.
struct Sync {
  static constexpr Kind kKind = Kind::kSync;
  enum Type : std::uint32_t { kUserEvent, kSemaphore };
  Header header;
  Id id;
  Type type;
  std::uint32_t reserved;
};

// The program gave up its last reference.
struct Released {
  static constexpr Kind kKind = Kind::kReleased;
  Header header;
  Id id;
};

// The same for an event, which most commands of some programs have. In older recordings it is a Released.
struct ReleasedEvent {
  static constexpr Kind kKind = Kind::kReleasedEvent;
  Header header;
  Id id;
};

// A phase that the program has named. It is written when it begins, and whole again when it ends.
// Tail: its name.
struct Range {
  static constexpr Kind kKind = Kind::kRange;
  static constexpr Nanos kOpen = -1;
  Header header;
  Id id;  // Ranges have a counter of their own.
  Nanos start;
  Nanos end;
  std::uint32_t thread;  // 0 if it belongs to the whole process.
  std::uint32_t reserved;
};

// What a wait waited for: all work of a queue or a device, or some commands.
// Tail: the ids of those commands.
struct WaitedFor {
  static constexpr Kind kKind = Kind::kWaitedFor;
  Header header;
  Id scope;  // A queue, a device, or 0.
};

// How a command ended, and when, on the clock that its device declares. The times are 0 if the driver gave
// none.
struct Timing {
  static constexpr Kind kKind = Kind::kTiming;
  Header header;
  Id command;
  std::int32_t status;
  std::uint32_t reserved;
  std::uint64_t queued;
  std::uint64_t start;
  std::uint64_t end;
};

// Hashes of a transfer's bytes, by which equal contents are found.
struct Digest {
  static constexpr Kind kKind = Kind::kDigest;
  Header header;
  Id owner;
  std::uint64_t sample;               // Of a few places.
  std::array<std::uint64_t, 2> full;  // Of every byte; zero if that was not taken.
};

// A device as one API sees it. A card that two APIs use is two devices.
// Tail: its name, its platform's name, the driver's version, and the key of its calibration if it can have
// one.
struct Device {
  static constexpr Kind kKind = Kind::kDevice;
  // The clock of its Timing records. A reader works out the offset of a device's own clock.
  enum Clock : std::uint8_t { kDeviceClock, kRunClock };
  enum Traits : std::uint16_t {
    kGpu = 1,
    kSoftwareRenderer = 2,     // It may do its work inside any call, on the caller's thread.
    kSerialisesWhenTimed = 4,  // While commands are timed, it ends each one before it starts the next.
    kSharesHostMemory = 8,
    kAccelerator = 16,  // Such as an FPGA, where a kernel of one work-item is normal.
  };
  Header header;
  Id id;
  ApiId api;
  Clock clock;
  std::uint16_t traits;
  std::uint32_t compute_units;
  std::uint64_t memory_bytes;
};

struct Queue {
  static constexpr Kind kKind = Kind::kQueue;
  enum Flags : std::uint32_t {
    kOutOfOrder = 1,
    // Its commands wait for the earlier ones of the device's other queues, and their later ones wait for it.
    kOrdersOthers = 2,
    kIndependent = 4,  // It is exempt from the order that such a queue imposes.
    kImplicit = 8,     // The driver provides it, and the program cannot release it.
  };
  Header header;
  Id id;
  Id device;
  std::uint32_t flags;
};

// Tail: the name that the program gave an allocation.
struct Label {
  static constexpr Kind kKind = Kind::kLabel;
  Header header;
  Id id;
};

// What the driver says is free on the whole device.
struct FreeMemory {
  static constexpr Kind kKind = Kind::kFreeMemory;
  Header header;
  Id queue;
  Nanos time;
  std::uint64_t bytes;
};

enum class ThreadOrigin : std::uint16_t { kUnknown, kProgram, kDriver, kBackstall };

// Tail: the thread's name, if it is new. Thread 0 is the whole process.
struct ThreadSample {
  static constexpr Kind kKind = Kind::kThreadSample;
  Header header;
  std::uint32_t thread;
  Nanos time;
  Nanos cpu;
  Nanos callback_cpu;  // The part of it that ran the program's callbacks.
  std::uint32_t yields;
  ThreadOrigin origin;
  FunctionId started_in;  // The function in which the driver started it.
};

// Tail: its path, its build id, and the name of a function. With such a name, it stands for that function of
// a script, and the offset in a Frame is a line.
struct Module {
  static constexpr Kind kKind = Kind::kModule;
  Header header;
  Id id;
};

struct Frame {
  Id module;
  std::uint32_t offset;  // Of the return address, in the module's own addresses.
};

// Tail: frames, innermost first.
struct Stack {
  static constexpr Kind kKind = Kind::kStack;
  Header header;
  Id id;
};

// Tail: the arguments.
struct Process {
  static constexpr Kind kKind = Kind::kProcess;
  Header header;
  std::uint32_t pid;
  std::uint32_t parent_pid;
  std::uint32_t through_layer;  // The API's loader loaded Backstall as a layer, so the shim was bypassed.
};

// Follows a Process whose first thread does not have the process's own number.
struct MainThread {
  static constexpr Kind kKind = Kind::kMainThread;
  Header header;
  std::uint32_t thread;
};

// In a process's first block. Tail: the text of an error.
struct Problem {
  static constexpr Kind kKind = Kind::kProblem;
  // In a gap, calls were not recorded because the process could not open another file.
  enum Type : std::uint32_t { kError, kGap };
  Header header;
  Type type;
};

// Tail: the fix's name, then why it last skipped a call. A later record replaces an earlier one.
struct FixState {
  static constexpr Kind kKind = Kind::kFixState;
  Header header;
  std::uint32_t threads;
  Nanos time;
  std::uint64_t acted;
  std::uint64_t peak_device_bytes;
  std::uint64_t peak_pinned_bytes;
};

}  // namespace backstall::trace
