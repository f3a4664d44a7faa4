#pragma once

#include <array>
#include <cstdint>

#include "base/time.hpp"

// The layout of a recording's records. docs/format.md describes it; keep the two in step.
namespace backstall::trace {

inline constexpr std::uint32_t kFormatVersion = 1;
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
  kTrouble,
};

struct Header {
  Kind kind;
  std::uint8_t depth;  // Calls that were open on this thread, around the one that it belongs to.
  std::uint16_t size;  // Of the whole record, with its tail and padding.
};

// Starts a run of one thread's records.
struct BlockHeader {
  static constexpr std::uint32_t kMagic = 0x4b4c4253;
  std::uint32_t magic;
  std::uint32_t size;  // With this header.
  std::uint32_t thread;
  std::uint32_t stop_cause;  // In a process's first block: the errno that ended its recording.
  Nanos time;
};

struct QuickCall {
  static constexpr Kind kKind = Kind::kQuickCall;
  static constexpr std::uint32_t kUnfinished = UINT32_MAX;
  static constexpr std::uint32_t kInMilliseconds = 1U << 31;
  Header header;
  std::uint16_t function;
  std::int16_t status;
  std::uint32_t gap;  // From the start of the block's previous quick call, or from the block's time.
  std::uint32_t duration;
};

// Calls of one function in a row, which are counted in place.
struct UntimedCalls {
  static constexpr Kind kKind = Kind::kUntimedCalls;
  Header header;
  std::uint16_t function;
  std::uint16_t failures;
  std::uint32_t entered;
  std::uint32_t returned;
};

struct Call {
  static constexpr Kind kKind = Kind::kCall;
  static constexpr Nanos kUnknown = -1;
  Header header;
  std::uint16_t function;
  std::int16_t status;
  Nanos start;
  Nanos duration;   // Unknown until it returns.
  Nanos cpu;        // The thread's CPU time in the call.
  Nanos cpu_clock;  // The thread's CPU clock when it returned.
  std::uint32_t page_faults;
  std::uint32_t sleeps;
  Id stack;
  std::uint32_t overhead;  // Backstall's own time around the call.
};

// From here to WaitedFor, a record belongs to its thread's latest call of the same depth.

// Tail: the ids of the events that it waits for, then of the memory objects that it uses.
struct Command {
  static constexpr Kind kKind = Kind::kCommand;
  // An unordered one waits for its list alone, even in an in-order queue.
  enum Flags : std::uint32_t { kBlocking = 1, kHasEvent = 2, kTimed = 4, kUnordered = 8 };
  Header header;
  Id id;  // Also its event's.
  Id queue;
  Id kernel;
  std::uint32_t flags;
  std::uint16_t wait_count;
  std::uint16_t use_count;
  std::array<std::uint32_t, 3> global_size;  // Saturated.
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

// A view of another object has a parent and no bytes of its own.
struct Allocation {
  static constexpr Kind kKind = Kind::kAllocation;
  enum Type : std::uint32_t {
    kBuffer,
    kImage,
    kPipe,
    kPointer,
    kHostPointer,
    kForeign,
    kTexture,
    kRenderbuffer
  };
  // Among the flags, which are otherwise OpenCL's.
  static constexpr std::uint64_t kUsesUnknown = std::uint64_t{1} << 63;
  Header header;
  Id id;
  Id parent;
  Type type;
  std::uint64_t flags;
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

// Tail: ids of the events that a wait named.
struct WaitedFor {
  static constexpr Kind kKind = Kind::kWaitedFor;
  Header header;
  Id queue;
};

// On the device's clock, or for OpenGL on the run's; all zero if it gave none.
struct Timing {
  static constexpr Kind kKind = Kind::kTiming;
  Header header;
  Id command;
  std::int64_t status;
  std::uint64_t queued;
  std::uint64_t start;
  std::uint64_t end;
};

struct Digest {
  static constexpr Kind kKind = Kind::kDigest;
  Header header;
  Id owner;
  std::uint64_t sample;               // Of a few places.
  std::array<std::uint64_t, 2> full;  // Of every byte; zero if that was not taken.
};

// Tail: its name, its platform's name, the driver's version, the key of its cached figures.
struct Device {
  static constexpr Kind kKind = Kind::kDevice;
  Header header;
  Id id;
  std::uint32_t is_gpu;
  std::uint32_t compute_units;
  std::uint64_t memory_bytes;
};

struct Queue {
  static constexpr Kind kKind = Kind::kQueue;
  Header header;
  Id id;
  Id device;
  std::uint16_t out_of_order;
  std::uint16_t is_gl_context;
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
  std::uint16_t started_in;  // The function in which the driver started it.
};

// Tail: its path, then its build id.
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
  std::uint32_t through_layer;
};

// In a process's first block. Tail: the text of an error.
struct Trouble {
  static constexpr Kind kKind = Kind::kTrouble;
  // In a gap, calls were not recorded for lack of a free descriptor.
  enum Type : std::uint32_t { kError, kGap };
  Header header;
  Type type;
};

// Tail: the fix's name, then why it last stood aside. A later one replaces an earlier one.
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
