// Pairs the writing and reading ends of FPGA channels, for profiles that list each end by itself.

#pragma once

#include "import/run_builder.hpp"

namespace backstall::imports {

// One end of a channel, from a file that does not say outright which is the other.
struct UnpairedEnd {
  model::ChannelEnd end;
  bool writes = false;
  std::string device;
  std::vector<std::string> labels;  // What may be its channel's name, the likeliest first.
  std::optional<double> average_fill;
  std::optional<std::uint64_t> highest_fill;
};

// The name of an instance, less the words that a compiler adds for one end.
std::string channel_label_in(std::string_view instance);

// Pairs the ends into the run's channels: first by a label that only two stages share, then by equal counts
// of items, and then the last two that are left. Adds a note for each guess, and a warning if ends remain.
// Returns how many channels it paired by label.
std::size_t pair_ends(const std::vector<UnpairedEnd>& ends, RunBuilder& builder);

}  // namespace backstall::imports
