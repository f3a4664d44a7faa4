// Builds the channel graph of a run in the FPGA emulator.

#pragma once

#include <string>
#include <vector>

#include "trace/format/block.hpp"

namespace backstall::model {

struct Run;

// Gathers the records of `run --channels`, which are one thread's each, into a run's channel graph.
class CountedChannels {
 public:
  void read(std::size_t process, const trace::RecordView& view) {
    records_.push_back({process, view.header, {view.bytes.begin(), view.bytes.end()}});
  }
  // Once the run's commands are resolved.
  void add_to(Run& run) const;

 private:
  struct Record {
    std::size_t process;
    trace::Header header;
    std::vector<std::byte> bytes;
  };
  std::vector<Record> records_;
};

}  // namespace backstall::model
