// The records of `run --channels`. They share one kind, and each belongs to one thread of the emulator. Their
// counters are raised in place while the kernels run.

#pragma once

#include "trace/format/records.hpp"

namespace backstall::trace {

enum class ChannelPart : std::uint32_t { kNote, kStage, kEnd };

// Tail: a sentence on what could not be counted.
struct ChannelNote {
  static constexpr Kind kKind = Kind::kChannel;
  Header header;
  ChannelPart part = ChannelPart::kNote;
};

// Tail: the kernel's name, then its compute ids as in "[1][0]", if it is known to be replicated.
struct ChannelStage {
  static constexpr Kind kKind = Kind::kChannel;
  Header header;
  ChannelPart part = ChannelPart::kStage;
  Id id = 0;
  std::uint32_t reserved = 0;
  Nanos window = 0;
  Nanos busy = 0;  // CPU time outside its waits.
};

// One call site's use of one channel. Tail: the channel's name, then the site's file and line.
struct ChannelEnd {
  static constexpr Kind kKind = Kind::kChannel;
  // A name is exact if it is the declared one with its subscripts' values. Otherwise it is the
  // expression that the call site used.
  enum Flags : std::uint32_t { kWrites = 1, kExactName = 2, kBlocks = 4 };
  Header header;
  ChannelPart part = ChannelPart::kEnd;
  Id stage = 0;
  std::uint32_t flags = 0;
  std::uint32_t build = 0;  // With `address`, it identifies the channel within its process.
  std::uint32_t item_bytes = 0;
  std::uint64_t address = 0;
  std::uint64_t depth = 0;  // 0 if it is unknown.
  std::uint64_t items = 0;
  Nanos blocked = 0;
  Nanos waiting_since = 0;  // 0 unless a wait is open.
};

}  // namespace backstall::trace
