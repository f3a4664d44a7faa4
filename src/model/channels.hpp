// An FPGA design as its counters saw it: stages, the channels between them, and their ports to memory.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "model/run.hpp"

namespace backstall::model {

// A kernel, or one copy of a replicated kernel.
struct Stage {
  std::string name;
  std::string kernel;  // What its copies share.
  std::string place;
  bool autorun = false;
  Nanos window = 0;           // The time that its counters cover.
  std::optional<Nanos> busy;  // Only where it was measured, and need not be inferred from stalls.
};

struct ChannelEnd {
  std::size_t stage = 0;
  std::string place;
  std::optional<std::uint64_t> items;
  std::optional<std::uint64_t> bytes;
  Nanos window = 0;
  Nanos blocked = 0;  // On a full channel if it writes, on an empty one if it reads.
};

// An end is missing if it was not counted, or could not be paired.
struct Channel {
  std::string name;
  std::optional<std::uint64_t> depth;
  std::optional<double> average_fill;
  std::optional<std::uint64_t> highest_fill;
  std::optional<ChannelEnd> writer;
  std::optional<ChannelEnd> reader;

  [[nodiscard]] bool has_both_ends() const { return writer && reader; }
  [[nodiscard]] bool items_differ() const {
    return has_both_ends() && writer->items && reader->items && *writer->items != *reader->items;
  }
};

// A load or a store.
struct MemoryPort {
  std::size_t stage = 0;
  std::string memory;
  std::string place;
  bool writes = false;
  std::optional<std::uint64_t> accesses;
  std::optional<std::uint64_t> bytes;
  std::optional<Nanos> stalled;
  std::optional<double> share_of_peak;  // Of its memory's bandwidth, over the stage's window.
};

struct ChannelGraph {
  std::vector<Stage> stages;
  std::vector<Channel> channels;
  std::vector<MemoryPort> ports;
  std::optional<double> clock_hz;
  bool emulated = false;  // Then its times are a CPU's, and only its counts hold for hardware.
};

// An empty graph for a run without counters.
inline const ChannelGraph& channel_graph_of(const Run& run) {
  static const ChannelGraph kEmpty;
  const auto* graph = run.attachments.find<ChannelGraph>();
  return graph != nullptr ? *graph : kEmpty;
}

}  // namespace backstall::model
