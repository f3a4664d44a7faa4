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

// Makes the run's channels of the ends: by a label that only two stages share, then by equal counts of items,
// then as the last two. Says what it guessed and what is left. Returns how many it paired by label.
std::size_t pair_ends(const std::vector<UnpairedEnd>& ends, RunBuilder& builder);

}  // namespace backstall::imports
